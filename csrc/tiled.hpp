// Labels consecutive rows on the lattice, with no bounds and no list of candidates. With few
// centres and features, keeping those takes longer than scoring every row.
#pragma once

#include "lattice_screen.hpp"
#include "scores.hpp"

#if defined(KF_BYTE_PRODUCTS)
namespace {

// A row is settled if the square of the gap between its two least scores exceeds
// `slope * (least + half_sq_norm) + floor`. A root would lengthen the chain that each tile waits
// on.
struct GapTest {
    float slope, floor;

    template <class Screen>
    explicit GapTest(const Screen &screen) {
        const float reach = 2 * screen.rounding / screen.unit + 0x1p17f * screen.relative;
        const float rest = 2 * (index_bits + 2) + reach * reach;
        slope = 5.1f * reach * reach, floor = 5.1f * rest * rest + 1024 * slope;
    }
    KF_INLINE Floats share_of(Ints half_sq_norm, Ints is_inside) const {
        const Floats share = convert<float, lanes>(half_sq_norm) * slope + floor;
        return is_inside ? share : splat<Floats>(infinity);
    }
    KF_INLINE unsigned doubts(TwoLeast scores, Floats share) const {
        const Floats gap = convert<float, lanes>(Ints(Words(scores.second) - Words(scores.least)));
        return bits(gap * gap <= convert<float, lanes>(scores.least) * slope + share);
    }
};

// A tile is two vectors of rows: their words, and then their shares of the test.
template <class Real, bool IsKept>
int32_t label_tiles_from(const kf_scan scan, const kf_panel panel, Floats *kept,
                         int32_t *unsettled) {
    LatticeScreen<Real> screen(scan, panel);
    const GapTest test(screen);
    const int64_t size = 2 * screen.n_words, row_bytes = scan.rows.row_bytes;
    Floats *const fresh = screen.tiles;
    int32_t n_unsettled = 0;
    for (int32_t first = 0; first < scan.n_picks; first += 2 * lanes) {
        const int32_t n_left = scan.n_picks - first;
        KF_KEEP_LOOP for (int v = 0; !IsKept && v < 2; ++v) {
            Lanes picked;
            const int32_t skipped = n_left > lanes ? v * lanes : 0;
            picked.take(scan.picks + first + skipped, n_left - skipped);
            prefetch(screen.row_data() + picked.rows[0] * row_bytes + 2048, lanes * row_bytes);
            LatticeTile tile{fresh + v, 2};
            tile.add_rows(screen.block, screen.reader, picked);
            fresh[size + v] = test.share_of(tile.half_sq_norm(), tile.is_inside());
        }
        if (!IsKept && kept) __builtin_memcpy(kept, fresh, (size + 2) * sizeof(Floats));
        screen.tiles = IsKept ? kept : fresh;
        if (IsKept || kept) kept += size + 2;

        TwoLeast even, odd;
        even.clear(), odd.clear();
        auto add = [&](int64_t index, int n_real, auto &costs) KF_INLINE_LAMBDA {
            for_each<sizeof costs / sizeof costs[0], 2>([&](int c, int v) {
                const Ints score = (Ints(costs[c][v]) & ~index_bits) | indices.of[index + c];
                if (c < n_real) (v ? odd : even).add(score);
            });
        };
        Lookahead idle = {};
        score_centers<2>(screen, 0, 0, panel.count, idle, add);
        uint64_t doubts = test.doubts(even, screen.tiles[size]) |
                          test.doubts(odd, screen.tiles[size + 1]) << lanes;
        const Ints labels[2] = {even.least & index_bits, odd.least & index_bits};
        if (__builtin_expect(n_left >= 2 * lanes, 1)) {
            store(scan.labels + first, labels[0]), store(scan.labels + first + lanes, labels[1]);
        } else {
            store_first(scan.labels + first, labels[0], min(n_left, lanes));
            store_first(scan.labels + first + lanes, labels[1], max(n_left - lanes, 0));
            doubts &= (uint64_t(1) << n_left) - 1;
        }
        for (int v = 0; doubts; ++v, doubts >>= lanes)
            n_unsettled +=
                list_lanes(unsettled + n_unsettled, first + v * lanes, doubts & first_bits(lanes));
    }
    return n_unsettled;
}

template <class Real>
int32_t label_tiles(const kf_scan *scan, const kf_panel *panel, void *kept, int is_filled,
                    int32_t *unsettled) {
    const auto label = is_filled ? label_tiles_from<Real, true> : label_tiles_from<Real, false>;
    return label(*scan, *panel, static_cast<Floats *>(kept), unsettled);
}

}  // namespace
#endif
