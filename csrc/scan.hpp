// Runs a screen over picked rows and a panel of centres, and lists what it cannot rule out.
#pragma once

#include "byte_screen.hpp"
#include "float_screens.hpp"
#include "lattice_screen.hpp"
#include "scores.hpp"
#include "short_screen.hpp"

namespace {

// Some vectors of rows. Each stage of a scan runs over all of them, so that one's long chain of
// roots and quotients overlaps the next's.
struct Batch {
    Lanes picked[most_vectors];
    int count;
};

struct Nearest {
    using Result = kf_candidates;
    static constexpr int all_room = 2 * (KF_PANEL_CENTERS + KF_PANEL_CENTERS / 4);
    kf_candidates list;

    Nearest(const kf_candidates &given, const kf_panel &) : list(given) {}
    KF_INLINE bool is_full() const { return list.count >= list.capacity; }
    KF_INLINE void finish(const kf_panel &, kf_candidates &out) const { out.count = list.count; }

    static KF_INLINE int vectors_at_most(const kf_panel &panel) {
        return all_room / Scores<4>::room(min<int>(panel.count, KF_PANEL_CENTERS));
    }

    template <class Screen>
    KF_INLINE void run(const Screen &screen, const Batch &batch, const kf_scan &scan,
                       const kf_panel &panel, Lookahead &lookahead) {
        panel.count < 5 * lanes ? run_by<1>(screen, batch, scan, panel, lookahead)
                                : run_by<4>(screen, batch, scan, panel, lookahead);
    }

    template <int Size, class Screen>
    KF_INLINE void run_by(const Screen &screen, const Batch &batch, const kf_scan &scan,
                          const kf_panel &panel, Lookahead &lookahead) {
        Floats upper[most_vectors];
        Ints unlisted[most_vectors], limit[most_vectors], room[all_room];
        KF_KEEP_LOOP for (int v = 0; v < batch.count; ++v) {
            // A scan of every centre finds its own bound.
            upper[v] = scan.labels ? splat<Floats>(infinity) : batch.picked[v].read(scan.upper);
            unlisted[v] = splat<Ints>(no_score);
        }
        const int32_t end = panel.first + panel.count;
        for (int32_t first = panel.first; first < end; first += KF_PANEL_CENTERS) {
            const int count = min<int>(KF_PANEL_CENTERS, end - first);
            Scores<Size> scores[most_vectors];
            typename Scores<Size>::Entry best[most_vectors];
            fill_scores(screen, batch.count, first, count, lookahead, scores, room);
            unsigned in_reach = 0;
            KF_KEEP_LOOP for (int v = 0; v < batch.count; ++v) {
                const Ints least = scores[v].entries.least;
                if (scan.labels || bits(least <= screen.limit(v, upper[v]))) {
                    best[v] = scores[v].open(least);
                    in_reach |= 1 << v;
                } else {
                    unlisted[v] = min(least, unlisted[v]);
                }
            }
            for (unsigned left = in_reach; left; left &= left - 1) {
                const int v = __builtin_ctz(left);
                upper[v] = min(screen.upper(v, best[v].least, first), upper[v]);
                limit[v] = screen.limit(v, upper[v]);
            }
            for (unsigned left = in_reach; left; left &= left - 1) {
                const int v = __builtin_ctz(left);
                Ints rest = best[v].least;
                if (scan.labels) {
                    batch.picked[v].write(scan.labels, rest & index_bits);
                    rest = min(best[v].second, scores[v].entries.second);
                }
                if (bits(rest <= limit[v]))
                    rest = list_within(screen, v, batch.picked[v], scores[v], best[v], first, count,
                                       limit[v], rest);
                unlisted[v] = min(rest, unlisted[v]);
            }
        }
        KF_KEEP_LOOP for (int v = 0; v < batch.count; ++v) {
            batch.picked[v].write(scan.upper, upper[v]);
            if (scan.lower) batch.picked[v].write(scan.lower, screen.lower(v, unlisted[v]));
        }
    }

    // For the rows whose `deciding` score is within `limit`, lists all such scores, and returns the
    // least one left. The other rows keep theirs.
    template <int Size, class Screen>
    KF_INLINE Ints list_within(const Screen &screen, int v, const Lanes &picked,
                               const Scores<Size> &scores, typename Scores<Size>::Entry opened,
                               int32_t first, int count, Ints limit, Ints deciding) {
        auto append = [&](Ints score, Ints chosen) KF_INLINE_LAMBDA {
            const unsigned rows = bits(chosen) & picked.used;
            if (list.count + lanes > list.capacity) return void(list.count = list.capacity);
            compress(list.rows + list.count, load<Ints>(picked.rows), rows);
            compress(list.slots + list.count, (score & index_bits) + first, rows);
            list.count += compress(list.lower + list.count, Ints(screen.lower(v, score)), rows);
        };
        Ints within = deciding <= limit, rest = within ? splat<Ints>(no_score) : deciding;
        // Returns the rows that are to list `score`.
        auto weigh = [&](Ints score) KF_INLINE_LAMBDA {
            const Ints beyond = within & (score > limit);
            rest = beyond ? min(score, rest) : rest;
            return within ^ beyond;
        };
        scores.pad_entries(count);
        Ints entry = scores.entries.second;
        for (int n_left = scores.n_entries(count) - 1;; entry = scores.after(entry, count)) {
            append(opened.least, within);
            if (Size > 1 && __builtin_expect(bits(weigh(opened.second)), 0)) {
                for (const Ints score : opened.of)
                    append(score,
                           weigh(score) & (score != opened.least) & ((score & index_bits) < count));
            }
            if (n_left-- == 0 || !bits(within = weigh(entry))) return rest;
            opened = scores.open(entry);
        }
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
    static KF_INLINE int vectors_at_most(const kf_panel &) { return most_vectors; }

    template <class Screen>
    KF_INLINE void run(const Screen &screen, const Batch &batch, const kf_scan &scan,
                       const kf_panel &panel, Lookahead &lookahead) {
        typename Screen::Reach reaches[most_vectors];
        KF_KEEP_LOOP for (int v = 0; v < batch.count; ++v)
            reaches[v].set(screen, v, batch.picked[v].read(scan.upper));
        KF_KEEP_LOOP for (int v = 0; v < batch.count; v += 2)
            v + 1 < batch.count ? add<2>(screen, v, batch, reaches + v, panel, lookahead)
                                : add<1>(screen, v, batch, reaches + v, panel, lookahead);
    }

    template <int Vectors, class Screen>
    KF_INLINE void add(const Screen &screen, int vector, const Batch &batch,
                       const typename Screen::Reach *reach, const kf_panel &panel,
                       Lookahead &lookahead) {
        Ints taken[Vectors] = {};
        Floats weight[Vectors];
        KF_UNROLL for (int v = 0; v < Vectors; ++v)
            weight[v] = weights ? batch.picked[vector + v].read(weights) : splat<Floats>(1.0f);
        // A spare lane counts its row again, which only loosens the bound.
        auto add = [&](int64_t index, int n_real, auto &costs) KF_INLINE_LAMBDA {
            for_each<sizeof costs / sizeof costs[0], Vectors>([&](int c, int v) {
                if (c >= n_real) return;
                const Ints beyond = Ints(costs[c][v]) > reach[v].limit;
                taken[v] |= ~beyond & indices.bit_of[index + c];
                most[index + c] +=
                    weight[v] * Floats(~beyond & Ints(reach[v].fall_to(costs[c][v])));
            });
        };
        score_centers<Vectors>(screen, vector, panel.first, panel.count, lookahead, add);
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

template <class Goal, class Screen, class... More>
void scan_with(const kf_scan *given, const kf_panel *given_panel, typename Goal::Result *out,
               More... more) {
    // Local copies, which stores through the vectors cannot alias.
    const kf_scan scan = *given;
    const kf_panel panel = *given_panel;
    Goal goal(*out, panel);
    Screen screen(scan, panel, more...);
    const int size =
        lanes * max(min(screen.vectors_at_most(), goal.vectors_at_most(panel)) & ~1, 2);
    const int32_t *end = scan.picks + scan.n_picks;
    Lookahead lookahead{screen.row_data(),
                        screen.row_bytes(),
                        end,
                        end,
                        1 + (2 * lanes - 1) / (2 + (panel.count + 3) / 4),
                        false};
    // Bytes for each step of the integer screens' loops, if they matter and a cache line is enough.
    const int64_t n_steps = (panel.count + 3) / 4 * screen.n_steps();
    const int64_t needed = n_steps ? 1 + 2 * lanes * screen.row_bytes() / n_steps : 0;
    const uintptr_t pace = 8 < needed && needed <= 64 ? needed : 0;
    lookahead.trickle.next = uintptr_t(screen.row_data());
    for (const int32_t *picks = scan.picks; picks < end && !goal.is_full(); picks += size) {
        const int64_t n_left = end - picks;
        if (n_left > size) {
            const int64_t span = picks[size] - picks[0];
            lookahead.trickle.pace = 0;
            if (span == size && pace) {
                lookahead.trickle = {
                    uintptr_t(screen.row_data() + picks[size] * screen.row_bytes()), pace};
            } else if (span * screen.row_bytes() > 32 * size || span < 0) {
                // The hardware keeps up with very narrow rows by itself, unless they are far apart.
                lookahead.consecutive = span == size;
                lookahead.next = picks + size;
                lookahead.end = picks + min<int64_t>(2 * size, n_left);
            }
        }
        Batch batch;
        batch.count = (min<int64_t>(n_left, size) + lanes - 1) / lanes;
        KF_KEEP_LOOP for (int v = 0; v < batch.count; ++v) {
            batch.picked[v].take(picks + v * lanes, n_left - v * lanes);
            screen.load_rows(v, batch.picked[v]);
            lookahead.step();
        }
        KF_KEEP_LOOP for (int v = 0; v < batch.count; ++v)
            screen.finish_rows(v);
        goal.run(screen, batch, scan, panel, lookahead);
    }
    goal.finish(panel, *out);
}

template <class Goal, class Real>
void scan_euclidean(const kf_scan *given, const kf_panel *panel, typename Goal::Result *out) {
#if defined(KF_BYTE_PRODUCTS)
    if (panel->screen == KF_BYTES) {
        if (Runs(given->rows.n_features).count == 1)
            return scan_with<Goal, ByteScreen<true>>(given, panel, out, encode_tile<Real>);
        return scan_with<Goal, ByteScreen<!products_wrap>>(given, panel, out, encode_tile<Real>);
    }
    if (panel->screen == KF_LATTICE) return scan_with<Goal, LatticeScreen<Real>>(given, panel, out);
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
