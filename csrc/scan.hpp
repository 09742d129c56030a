// Runs either screen over picked rows and a panel of centres, and lists what it cannot rule out.
#pragma once

#include "byte_screen.hpp"
#include "dense.hpp"
#include "float_screen.hpp"

namespace {

KF_INLINE void append(kf_candidates &list, const Lanes &picked, Ints slots, Floats lower,
                      unsigned chosen) {
    compress(list.rows + list.count, load<Ints>(picked.rows), chosen);
    compress(list.slots + list.count, slots, chosen);
    list.count += compress(list.lower + list.count, Ints(lower), chosen);
}

// Fetches the next tile's rows a few at a time, while this one is being scored.
struct Lookahead {
    const char *data;
    int64_t row_bytes;
    const int32_t *next, *end;
    int per_step;

    KF_INLINE void step() {
        for (int i = 0; i < per_step && next < end; ++i) prefetch(data + *next++ * row_bytes, row_bytes);
    }
};

// A broadcast from memory is free; one from a register takes two vector operations.
struct IndexTable {
    int32_t of[KF_PANEL_CENTERS] = {};
    constexpr IndexTable() {
        for (int i = 0; i < KF_PANEL_CENTERS; ++i) of[i] = i;
    }
};
constexpr IndexTable indices;

// Calls `visit(index, v, score)` for each centre from slot `first` and each vector of the tile.
template <int Vectors, class Screen, class Visit>
KF_INLINE void score_centers(const Screen &screen, int32_t first, int count, Lookahead &lookahead,
                             Visit visit) {
    int index = 0;
    auto take = [&](auto constant) __attribute__((always_inline)) {
        constexpr int size = decltype(constant)::value;
        Floats squares[size][Vectors];
        screen.template squares<Vectors, size>(first + index, squares);
        KF_UNROLL for (int c = 0; c < size; ++c, ++index)
            KF_UNROLL for (int v = 0; v < Vectors; ++v)
                visit(index, v, (Ints(squares[c][v]) & ~index_bits) | splat<Ints>(indices.of[index]));
    };
    do {
        lookahead.step();
        if (index + 4 > count) break;
        take(std::integral_constant<int, 4>{});
    } while (index < count);
    if (index + 2 <= count) take(std::integral_constant<int, 2>{});
    if (index < count) take(std::integral_constant<int, 1>{});
}

// Lists the candidates among one vector of rows and one panel of centres, given the least
// scores in order. Returns the least score that is not listed.
template <class Screen>
KF_INLINE Ints list_candidates(const Screen &screen, int v, const Lanes &picked, unsigned open,
                               const Ints *least, const Ints *scores, int32_t first, int count,
                               Ints limit, kf_candidates &list) {
    constexpr int last = Screen::n_tracked - 1;
    const Ints crowded = least[last] <= limit;
    const unsigned crowded_rows = bits(crowded) & open;
    auto list_if = [&](Ints score, unsigned rows) __attribute__((always_inline)) {
        const unsigned chosen = bits(score <= limit) & rows;
        if (!chosen) return;
        if (list.count + lanes > list.capacity) list.count = list.capacity;
        else append(list, picked, (score & index_bits) + first, screen.lower(v, score), chosen);
    };
    Ints unlisted = least[last];
    KF_UNROLL for (int rank = last - 1; rank >= 0; --rank) {
        list_if(least[rank], open & ~crowded_rows);
        unlisted = least[rank] > limit ? least[rank] : unlisted;
    }
    if (!crowded_rows) return unlisted;
    unlisted = splat<Ints>(no_score);
    for (int index = 0; index < count; ++index) {
        list_if(scores[index], crowded_rows);
        unlisted = scores[index] > limit ? min(scores[index], unlisted) : unlisted;
    }
    return unlisted;
}

struct Nearest {
    template <int Vectors, class Screen>
    static KF_INLINE void run(const Screen &screen, const Lanes *picked, const kf_scan &scan,
                              const kf_panel &panel, Lookahead &lookahead, kf_candidates &list) {
        Floats upper[Vectors];
        Ints unlisted[Vectors];
        KF_UNROLL for (int v = 0; v < Vectors; ++v) {
            upper[v] = picked[v].read(scan.upper);
            unlisted[v] = splat<Ints>(no_score);
        }
        for (int32_t first = panel.first, end = first + panel.count; first < end;
             first += KF_PANEL_CENTERS) {
            const int count = min<int>(KF_PANEL_CENTERS, end - first);
            Ints scores[Vectors][KF_PANEL_CENTERS], least[Vectors][Screen::n_tracked];
            KF_UNROLL for (int v = 0; v < Vectors; ++v)
                KF_UNROLL for (Ints &score : least[v]) score = splat<Ints>(no_score);
            auto track = [&](int index, int v, Ints score) __attribute__((always_inline)) {
                scores[v][index] = score;
                KF_UNROLL for (Ints &kept : least[v]) {
                    Ints larger = max(kept, score);
                    kept = min(kept, score);
                    score = larger;
                }
            };
            score_centers<Vectors>(screen, first, count, lookahead, track);

            KF_UNROLL for (int v = 0; v < Vectors; ++v) {
                upper[v] = min(screen.upper(v, least[v][0], first), upper[v]);
                const Ints limit = screen.limit(v, upper[v]);
                unsigned open = picked[v].used;
                if (scan.labels) {
                    picked[v].write(scan.labels, least[v][0] & index_bits);
                    open &= bits(least[v][1] <= limit);
                }
                Ints rest = least[v][1];
                if (open)
                    rest = list_candidates(screen, v, picked[v], open, least[v], scores[v], first,
                                           count, limit, list);
                unlisted[v] = min(rest, unlisted[v]);
            }
        }
        KF_UNROLL for (int v = 0; v < Vectors; ++v) {
            picked[v].write(scan.upper, upper[v]);
            if (scan.lower) picked[v].write(scan.lower, screen.lower(v, unlisted[v]));
        }
    }
};

struct Within {
    template <int Vectors, class Screen>
    static KF_INLINE void run(const Screen &screen, const Lanes *picked, const kf_scan &scan,
                              const kf_panel &panel, Lookahead &lookahead, kf_candidates &list) {
        Ints limit[Vectors];
        KF_UNROLL for (int v = 0; v < Vectors; ++v)
            limit[v] = screen.limit(v, picked[v].read(scan.upper));
        auto keep = [&](int index, int v, Ints score) __attribute__((always_inline)) {
            const unsigned chosen = bits(score <= limit[v]) & picked[v].used;
            store(list.slots + list.count, splat<Ints>(panel.first + index));
            list.count += compress(list.rows + list.count, load<Ints>(picked[v].rows), chosen);
        };
        score_centers<Vectors>(screen, panel.first, panel.count, lookahead, keep);
    }
};

template <class Goal, class Screen>
void scan_with(const kf_scan *given, const kf_panel *given_panel, kf_candidates *out) {
    // Local copies, which stores through the vectors cannot alias.
    const kf_scan scan = *given;
    const kf_panel panel = *given_panel;
    kf_candidates list = *out;
    Screen screen(scan, panel);
    const int32_t *end = scan.picks + scan.n_picks;
    Lookahead lookahead{screen.row_data(), screen.row_bytes(), end, end,
                        1 + 2 * lanes / max(panel.count / 4, 1)};
    for (const int32_t *picks = scan.picks; picks < end && list.count < list.capacity;
         picks += 2 * lanes) {
        const int64_t n_left = end - picks;
        Lanes picked[2];
        picked[0].take(picks, n_left);
        screen.load_rows(0, picked[0]);
        // The hardware follows consecutive narrow rows by itself.
        const bool fetch = !picked[0].consecutive || screen.row_bytes() > 64;
        lookahead.next = picks + min<int64_t>(2 * lanes, n_left);
        lookahead.end = fetch ? picks + min<int64_t>(4 * lanes, n_left) : picks;
        if (n_left <= lanes) {
            Goal::template run<1>(screen, picked, scan, panel, lookahead, list);
            break;
        }
        picked[1].take(picks + lanes, n_left - lanes);
        screen.load_rows(1, picked[1]);
        Goal::template run<2>(screen, picked, scan, panel, lookahead, list);
    }
    out->count = list.count;
}

template <class Goal, class Row, class Real>
void scan(const kf_scan *given, const kf_panel *panel, kf_candidates *list) {
#if defined(KF_BYTE_PRODUCTS)
    if (given->codes) return scan_with<Goal, ByteScreen>(given, panel, list);
#endif
    switch (given->rows.n_features) {  // at these widths the loop would cost as much as its body
        case 1: return scan_with<Goal, FloatScreen<Row, Real, 1>>(given, panel, list);
        case 2: return scan_with<Goal, FloatScreen<Row, Real, 2>>(given, panel, list);
        case 3: return scan_with<Goal, FloatScreen<Row, Real, 3>>(given, panel, list);
        case 4: return scan_with<Goal, FloatScreen<Row, Real, 4>>(given, panel, list);
        default: return scan_with<Goal, FloatScreen<Row, Real, 0>>(given, panel, list);
    }
}

}  // namespace
