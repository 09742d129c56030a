// Scores one vector of rows against a panel of centres, and finds the scores in rising order.
#pragma once

#include "tile.hpp"

namespace {

// A broadcast from memory is free; one from a register takes two vector operations.
struct IndexTable {
    int32_t of[KF_PANEL_CENTERS] = {}, bit_of[32] = {};
    constexpr IndexTable() {
        for (int i = 0; i < KF_PANEL_CENTERS; ++i) of[i] = i;
        for (int i = 0; i < 32; ++i) bit_of[i] = int32_t(1u << i);
    }
};
constexpr IndexTable indices;

// Calls `visit(index, n_real, costs)` for each quad of centres from slot `first`, with their costs
// for the vectors from `vector` on.
template <int Vectors, class Screen, class Visit>
KF_INLINE void score_centers(const Screen &screen, int vector, int32_t first, int count,
                             Lookahead &lookahead, Visit visit) {
    const int64_t stride = 4 * screen.center_words();
    const float *quad = screen.centers + first / 4 * stride;
    int64_t index = 0;
    Trickle trickle = lookahead.trickle;
    auto take = [&](auto size, int n_real) KF_INLINE_LAMBDA {
        Floats costs[size][Vectors];
        lookahead.step();
        screen.template squares<Vectors, size>(vector, quad, trickle, costs);
        visit(index, n_real, costs);
        index += size;
        quad += stride;
    };
    while (index + 4 <= count) take(Constant<4>{}, 4);
    // The last quad is padded. Fewer centres would only wait on the same chain of additions.
    if (count % 4 == 3)
        take(Constant<3>{}, 3);
    else if (count % 4)
        take(Constant<2>{}, count % 4);
    lookahead.trickle.next = trickle.next;
}

struct TwoLeast {
    Ints least, second;

    KF_INLINE void clear() { least = second = splat<Ints>(INT32_MAX); }
    KF_INLINE void add(Ints score) {
        second = min(max(score, least), second);
        least = min(score, least);
        keep_in_order(second);
    }
};

// Keeping the two least with their indices takes five operations for each entry. So among many
// centres an entry stands for `Size` = 4 of them, and only the entries that matter are opened.
template <int Size>
struct Scores {
    struct Entry : TwoLeast {
        Ints of[Size];
    };

    TwoLeast entries;
    // Every second vector, as two are scored together: per centre if Size > 1, and per entry.
    Ints *costs, *of;

    static KF_INLINE int n_entries(int count) { return (count + Size - 1) / Size; }
    static KF_INLINE int n_costs(int count) { return Size > 1 ? (count + 3) & ~3 : 0; }
    static KF_INLINE int room(int count) { return n_costs(count) + ((n_entries(count) + 3) & ~3); }

    KF_INLINE Entry open(Ints entry) const {
        Entry opened;
        opened.clear();
        if constexpr (Size == 1) {
            opened.least = opened.of[0] = entry;
        } else {
            const Ints index = entry & index_bits;
            int32_t places[lanes];
            store(places, index * (2 * lanes) + lane_numbers());
            keep_in_memory(places);
            KF_UNROLL for (int c = 0; c < Size; ++c)
                opened.add(opened.of[c] =
                               (gather(costs + 2 * c, places) & ~index_bits) | (index + c));
        }
        return opened;
    }

    KF_INLINE void pad_entries(int count) const {
        for (int i = n_entries(count); i % 4; ++i) of[2 * i] = splat<Ints>(INT32_MAX);
    }

    // The least padded entry above `previous`: subtracting sends the others round to the top.
    KF_INLINE Ints after(Ints previous, int count) const {
        const Words base = Words(previous) + 1;
        Words even = ~Words{}, odd = even;
        for (int i = 0; i < 2 * n_entries(count); i += 8) {
            even = min(min(Words(of[i]) - base, Words(of[i + 4]) - base), even);
            odd = min(min(Words(of[i + 2]) - base, Words(of[i + 6]) - base), odd);
        }
        return Ints(min(even, odd) + base);
    }
};

template <int Vectors, int Size, class Screen>
KF_INLINE void fill_vectors(const Screen &screen, int vector, int32_t first, int count,
                            Lookahead &lookahead, Scores<Size> *scores, Ints *costs) {
    Ints *of = costs + 2 * scores->n_costs(count);
    TwoLeast entries[Vectors];
    KF_UNROLL for (int v = 0; v < Vectors; ++v)
        entries[v].clear(), scores[v].costs = costs + v, scores[v].of = of + v;
    auto keep = [&](int64_t index, int n_real, auto &found) KF_INLINE_LAMBDA {
        constexpr int n_found = sizeof found / sizeof found[0];
        for_each<4 / Size, Vectors>([&](int e, int v) KF_INLINE_LAMBDA {
            if (e >= n_real) return;
            Ints cost[Size];
            KF_UNROLL for (int c = 0; c < Size; ++c) {
                cost[c] =
                    c < n_real ? Ints(found[min(e + c, n_found - 1)][v]) : splat<Ints>(INT32_MAX);
                if (Size > 1) costs[2 * c + v] = cost[c];
            }
            if constexpr (Size > 1) cost[0] = min(min(cost[0], cost[1]), min(cost[2], cost[3]));
            entries[v].add(of[2 * e + v] = (cost[0] & ~index_bits) | indices.of[index + e]);
        });
        costs += 8, of += 8 / Size;
    };
    score_centers<Vectors>(screen, vector, first, count, lookahead, keep);
    KF_UNROLL for (int v = 0; v < Vectors; ++v)
        scores[v].entries = entries[v];
}

// Not inlined, so that the hot loop has every register to itself.
template <int Size, class Screen>
__attribute__((noinline)) void fill_scores(const Screen &__restrict screen, int n_vectors,
                                           int32_t first, int count,
                                           Lookahead &__restrict lookahead,
                                           Scores<Size> *__restrict scores, Ints *room) {
    int v = 0;
    for (; v + 1 < n_vectors; v += 2, room += 2 * scores->room(count))
        fill_vectors<2>(screen, v, first, count, lookahead, scores + v, room);
    if (v < n_vectors) fill_vectors<1>(screen, v, first, count, lookahead, scores + v, room);
}

}  // namespace
