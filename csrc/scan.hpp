// Runs a screen over picked rows and a panel of centres, and lists what it cannot rule out.
#pragma once

#include "byte_screen.hpp"
#include "float_screens.hpp"
#include "short_screen.hpp"

namespace {

// A broadcast from memory is free; one from a register takes two vector operations.
struct IndexTable {
    int32_t of[KF_PANEL_CENTERS] = {};
    constexpr IndexTable() {
        for (int i = 0; i < KF_PANEL_CENTERS; ++i) of[i] = i;
    }
};
constexpr IndexTable indices;

// Calls `visit(index, v, score)` for each centre from slot `first`, and each vector of the tile.
template <int Vectors, class Screen, class Visit>
KF_INLINE void score_centers(const Screen &screen, int32_t first, int count, Lookahead &lookahead,
                             Visit visit) {
    const int64_t stride = 4 * screen.center_words();
    const float *quad = screen.centers + first / 4 * stride;
    int64_t index = 0;
    auto take = [&](auto constant, int n_real) __attribute__((always_inline)) {
        constexpr int size = decltype(constant)::value;
        Floats squares[size][Vectors];
        lookahead.step();
        screen.template squares<Vectors, size>(quad, squares);
        for_each<size, Vectors>([&](int c, int v) __attribute__((always_inline)) {
            if (c < n_real)
                visit(index + c, v, (Ints(squares[c][v]) & ~index_bits) | indices.of[index + c]);
        });
        index += size;
        quad += stride;
    };
    while (index + 4 <= count) take(std::integral_constant<int, 4>{}, 4);
    // The last quad is padded. Fewer centres would only wait on the same chain of additions.
    if (count % 4 == 3)
        take(std::integral_constant<int, 3>{}, 3);
    else if (count % 4)
        take(std::integral_constant<int, 2>{}, count % 4);
}

// One vector of rows against one panel of centres.
struct Scores {
    Ints least, second, of[KF_PANEL_CENTERS];

    // The least score above `previous`: subtracting sends the others round to the top.
    KF_INLINE Ints after(Ints previous, int count) const {
        const Words base = Words(previous) + 1;
        Words even = ~Words{}, odd = even;
        for (int i = 0; i < count; i += 4) {
            even = min(min(Words(of[i]) - base, Words(of[i + 2]) - base), even);
            odd = min(min(Words(of[i + 1]) - base, Words(of[i + 3]) - base), odd);
        }
        return Ints(min(even, odd) + base);
    }
};

// Not inlined, so that the hot loop has every register to itself.
template <int Vectors, class Screen>
__attribute__((noinline)) void fill_scores(const Screen &__restrict screen, int32_t first,
                                           int count, Lookahead &__restrict lookahead,
                                           Scores *__restrict scores) {
    Ints least[Vectors], second[Vectors];
    KF_UNROLL for (int v = 0; v < Vectors; ++v) {
        least[v] = second[v] = splat<Ints>(INT32_MAX);
        KF_UNROLL for (int i = 1; i < 4; ++i)
            scores[v].of[((count - 1) & ~3) + i] = splat<Ints>(INT32_MAX);
    }
    auto keep = [&](int64_t index, int v, Ints score) __attribute__((always_inline)) {
        scores[v].of[index] = score;
        second[v] = min(max(score, least[v]), second[v]);
        least[v] = min(score, least[v]);
        keep_in_order(second[v]);
    };
    score_centers<Vectors>(screen, first, count, lookahead, keep);
    KF_UNROLL for (int v = 0; v < Vectors; ++v)
        scores[v].least = least[v], scores[v].second = second[v];
}

struct Nearest {
    using Result = kf_candidates;
    kf_candidates list;

    Nearest(const kf_candidates &given, const kf_panel &) : list(given) {}
    KF_INLINE bool is_full() const { return list.count >= list.capacity; }
    KF_INLINE void finish(const kf_panel &, kf_candidates &out) const { out.count = list.count; }

    template <int Vectors, class Screen>
    KF_INLINE void run(const Screen &screen, const Lanes *picked, const kf_scan &scan,
                       const kf_panel &panel, Lookahead &lookahead) {
        Floats upper[Vectors];
        Ints unlisted[Vectors];
        KF_UNROLL for (int v = 0; v < Vectors; ++v) {
            // A scan of every centre finds its own bound.
            upper[v] = scan.labels ? splat<Floats>(infinity) : picked[v].read(scan.upper);
            unlisted[v] = splat<Ints>(no_score);
        }
        const int32_t end = panel.first + panel.count;
        for (int32_t first = panel.first; first < end; first += KF_PANEL_CENTERS) {
            const int count = min<int>(KF_PANEL_CENTERS, end - first);
            Scores scores[Vectors];
            fill_scores<Vectors>(screen, first, count, lookahead, scores);
            Ints limit[Vectors];
            KF_UNROLL for (int v = 0; v < Vectors; ++v) {
                limit[v] = screen.limit(v, upper[v]);
                if (!scan.labels && !bits(scores[v].least <= limit[v])) continue;
                upper[v] = min(screen.upper(v, scores[v].least, first), upper[v]);
                limit[v] = screen.limit(v, upper[v]);
            }
            KF_UNROLL for (int v = 0; v < Vectors; ++v) {
                if (scan.labels) picked[v].write(scan.labels, scores[v].least & index_bits);
                Ints rest = list_within(screen, v, picked[v], scores[v], first, count, limit[v],
                                        scan.labels);
                unlisted[v] = min(rest, unlisted[v]);
            }
        }
        KF_UNROLL for (int v = 0; v < Vectors; ++v) {
            picked[v].write(scan.upper, upper[v]);
            if (scan.lower) picked[v].write(scan.lower, screen.lower(v, unlisted[v]));
        }
    }

    // Lists scores from the least up, while they are within `limit`. Returns the first one left.
    template <class Screen>
    KF_INLINE Ints list_within(const Screen &screen, int v, const Lanes &picked,
                               const Scores &scores, int32_t first, int count, Ints limit,
                               bool omit_sole) {
        auto append = [&](Ints score, Ints chosen) __attribute__((always_inline)) {
            const unsigned rows = bits(chosen) & picked.used;
            if (list.count + lanes > list.capacity) return void(list.count = list.capacity);
            compress(list.rows + list.count, load<Ints>(picked.rows), rows);
            compress(list.slots + list.count, (score & index_bits) + first, rows);
            list.count += compress(list.lower + list.count, Ints(screen.lower(v, score)), rows);
        };
        Ints within = scores.second <= limit;
        if (omit_sole && !bits(within)) return scores.second;
        if (!bits(scores.least <= limit)) return scores.least;
        append(scores.least, omit_sole ? within : scores.least <= limit);
        Ints score = scores.least <= limit ? scores.second : scores.least;
        for (int n_left = count - 1; n_left && bits(within); --n_left) {
            append(score, within);
            score =
                within ? n_left > 1 ? scores.after(score, count) : splat<Ints>(no_score) : score;
            within = score <= limit;
        }
        return score;
    }
};

struct Gains {
    using Result = kf_gains;
    const float *weights;
    uint32_t *takers;
    Floats most[32];

    Gains(const kf_gains &given, const kf_panel &panel)
        : weights(given.weights), takers(given.takers) {
        for (int i = 0; i < panel.count; ++i) most[i] = Floats{};
    }
    KF_INLINE bool is_full() const { return false; }

    template <int Vectors, class Screen>
    KF_INLINE void run(const Screen &screen, const Lanes *picked, const kf_scan &scan,
                       const kf_panel &panel, Lookahead &lookahead) {
        Ints limit[Vectors], taken[Vectors] = {}, bit[Vectors];
        Floats weight[Vectors];
        KF_UNROLL for (int v = 0; v < Vectors; ++v) {
            limit[v] = screen.limit(v, picked[v].read(scan.upper));
            weight[v] = weights ? picked[v].read(weights) : splat<Floats>(1.0f);
            bit[v] = splat<Ints>(1);
        }
        // A spare lane counts its row again, which only loosens the bound.
        auto add = [&](int64_t index, int v, Ints score) __attribute__((always_inline)) {
            const Ints within = score <= limit[v];
            taken[v] |= within & bit[v];
            bit[v] = Ints(Words(bit[v]) << 1);
            most[index] += weight[v] * Floats(within & Ints(Floats(limit[v]) - floor_of(score)));
        };
        score_centers<Vectors>(screen, panel.first, panel.count, lookahead, add);
        KF_UNROLL for (int v = 0; v < Vectors; ++v, takers += lanes)
            store(takers, taken[v]);
    }

    KF_INLINE void finish(const kf_panel &panel, kf_gains &out) const {
        for (int i = 0; i < panel.count; ++i) {
            Quad<float> sums = fold<float, lanes>(most[i]);
            out.most[i] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        }
    }
};

template <class Goal, class Screen>
void scan_with(const kf_scan *given, const kf_panel *given_panel, typename Goal::Result *out) {
    // Local copies, which stores through the vectors cannot alias.
    const kf_scan scan = *given;
    const kf_panel panel = *given_panel;
    Goal goal(*out, panel);
    Screen screen(scan, panel);
    const int32_t *end = scan.picks + scan.n_picks;
    Lookahead lookahead{screen.row_data(),
                        screen.row_bytes(),
                        end,
                        end,
                        1 + 2 * lanes / ((panel.count + 3) / 4),
                        false};
    for (const int32_t *picks = scan.picks; picks < end && !goal.is_full(); picks += 2 * lanes) {
        const int64_t n_left = end - picks;
        Lanes picked[2];
        picked[0].take(picks, n_left);
        screen.load_rows(0, picked[0]);
        if (n_left <= lanes) {
            goal.template run<1>(screen, picked, scan, panel, lookahead);
            break;
        }
        picked[1].take(picks + lanes, n_left - lanes);
        screen.load_rows(1, picked[1]);
        // The hardware keeps up with very narrow rows by itself, unless they are far apart.
        if ((picks[lanes] - picks[0]) * screen.row_bytes() > 32 * lanes ||
            picks[lanes] < picks[0]) {
            lookahead.consecutive = picked[0].consecutive && picked[1].consecutive;
            lookahead.next = picks + min<int64_t>(2 * lanes, n_left);
            lookahead.end = picks + min<int64_t>(4 * lanes, n_left);
        }
        goal.template run<2>(screen, picked, scan, panel, lookahead);
    }
    goal.finish(panel, *out);
}

template <class Goal, class Real>
void scan_euclidean(const kf_scan *given, const kf_panel *panel, typename Goal::Result *out) {
#if defined(KF_BYTE_PRODUCTS)
    if (panel->screen == KF_BYTES) {
        bool one_run = Runs(given->rows.n_features).count == 1;
        return (one_run ? scan_with<Goal, ByteScreen<true>>
                        : scan_with<Goal, ByteScreen<!products_wrap>>)(given, panel, out);
    }
#endif
#if defined(KF_SHORT_PRODUCTS)
    if (panel->screen == KF_SHORTS) return scan_with<Goal, ShortScreen<Real>>(given, panel, out);
#endif
    if (panel->screen == KF_PRODUCTS)
        return scan_with<Goal, ProductScreen<Real>>(given, panel, out);
    switch (given->rows.n_features) {  // at these widths the loop would cost as much as its body
        case 1:
            return scan_with<Goal, DifferenceScreen<Euclidean, Real, 1>>(given, panel, out);
        case 2:
            return scan_with<Goal, DifferenceScreen<Euclidean, Real, 2>>(given, panel, out);
        case 3:
            return scan_with<Goal, DifferenceScreen<Euclidean, Real, 3>>(given, panel, out);
        default:
            return scan_with<Goal, DifferenceScreen<Euclidean, Real, 0>>(given, panel, out);
    }
}

}  // namespace
