// The screens that multiply in float32, whatever the data's type.
#pragma once

#include "metrics.hpp"
#include "tile.hpp"

namespace {

// What both share. `Features` fixes the width at compile time, or is 0.
template <class Real, int Features, bool Shifted>
struct FloatTiles {
    kf_rows block;
    const float *centers;
    Floats *tiles;

    FloatTiles(const kf_scan &scan, const kf_panel &panel)
        : block(scan.rows), centers(panel.packed), tiles(static_cast<Floats *>(scan.tile)) {}

    KF_INLINE int64_t width() const { return Features ? Features : block.n_features; }
    KF_INLINE int64_t center_words() const { return width() + 1; }
    KF_INLINE int64_t n_steps() const { return 0; }  // of the trickle, in each quad
    KF_INLINE int64_t row_bytes() const { return block.row_bytes; }
    KF_INLINE const char *row_data() const { return static_cast<const char *>(block.data); }

    KF_INLINE int vectors_at_most() const {
        return min<int64_t>(KF_TILE_VECTORS / (width() + 16), most_vectors);
    }
    KF_INLINE Floats *tile_of(int v) const { return paired_tile(tiles, v, width() + 3); }
    KF_INLINE void finish_rows(int) {}

    // Returns the rows' squared norms.
    KF_INLINE Floats fill(int v, const Lanes &picked) {
        return load_tile<Real, Shifted>(block, width(), picked, tile_of(v), 2);
    }
};

// Direct differences. The error is relative to the distance itself, so this screen separates
// close centres however far they are from the origin.
template <class Metric, class Real, int Features>
struct DifferenceScreen : FloatTiles<Real, Features, sizeof(Real) == 8> {
    using Reach = FloatReach;
    float relative;  // rounding in the sum, in the score's low byte and in the canonical distance
    Floats slack[most_vectors];  // the shift of a distance when the row and the centre round to
                                 // float32

    DifferenceScreen(const kf_scan &scan, const kf_panel &panel)
        : DifferenceScreen::FloatTiles(scan, panel),
          relative((this->width() + 16) * 0x1p-23f + 0x1p-15f) {}

    KF_INLINE void load_rows(int v, const Lanes &picked) {
        // A row that is not finite in the frame gets no finite slack, so nothing is ruled out.
        const Floats sq_norm = this->fill(v, picked);
        const float stretch = Metric::stretch(this->width());
        slack[v] = (sizeof(Real) == 8 ? sqrt(sq_norm) * stretch * 0x1p-22f : sq_norm * 0) +
                   stretch * least_distance;
    }

    template <int Vectors, int Centers>
    KF_INLINE void squares(int vector, const float *quad, Trickle &,
                           Floats (&out)[Centers][Vectors]) const {
        const Floats *tile = this->tile_of(vector);
        auto add = [&](int64_t j, bool is_first) KF_INLINE_LAMBDA {
            for_each<Centers, Vectors>([&](int c, int v) {
                const Floats term = Metric::term(tile[2 * j + v] - quad[4 * j + c]);
                out[c][v] = is_first ? term : out[c][v] + term;
            });
        };
        add(0, true);
        for (int64_t j = 1; j < this->width(); ++j) add(j, false);
    }

    KF_INLINE Floats lower(int v, Ints score) const {
        return as_lower_bound(Metric::root(floor_of(score)) * (1 - relative) - slack[v]);
    }
    KF_INLINE Floats upper(int v, Ints score, int32_t) const {
        return Metric::root(floor_of(score)) * (1 + relative) + slack[v];
    }
    KF_INLINE Ints limit(int v, Floats distance) const {
        Floats reach = (distance + slack[v]) * (1 + relative);
        return score_limit(Metric::term(reach));
    }
};

// Covers every float32 rounding in |x|^2 + |c|^2 - 2 x.c, as a share of |x|^2 + |c|^2.
KF_INLINE float product_share(int64_t n_features) { return (3 * n_features + 32) * 0x1p-24f; }

// Dot products: half the operations of differences, with an error relative to the norms.
template <class Real>
struct ProductScreen : FloatTiles<Real, 0, true>, LowerBoundScores {
    float share;

    ProductScreen(const kf_scan &scan, const kf_panel &panel)
        : ProductScreen::FloatTiles(scan, panel),
          LowerBoundScores(panel),
          share(product_share(this->width())) {}

    KF_INLINE void load_rows(int v, const Lanes &picked) {
        sq_norm[v] = deflate(this->fill(v, picked), share) - least_distance * least_distance;
    }

    template <int Vectors, int Centers>
    KF_INLINE void squares(int vector, const float *quad, Trickle &,
                           Floats (&out)[Centers][Vectors]) const {
        const float *norms = quad + 4 * this->width();
        for_each<Centers, Vectors>(
            [&](int c, int v) { out[c][v] = sq_norm[vector + v] + norms[c]; });
        const Floats *column = this->tile_of(vector);
        do {
            for_each<Centers, Vectors>([&](int c, int v) { out[c][v] += column[v] * quad[c]; });
            column += 2;
        } while ((quad += 4) < norms);
    }

    KF_INLINE Floats upper(int v, Ints score, int32_t first_slot) const {
        Floats center[header_words];
        header_of(score, first_slot, center);
        return widened(score, 2.5f * share * (sq_norm[v] + center[sq_norm_word]));
    }
};

// For products, a centre is stored times -2 and followed by its deflated squared norm.
template <class Real>
void pack_floats(const kf_rows &centers, const Lanes &picked, Floats *tile, bool for_products) {
    const int64_t d = centers.n_features;
    if (!for_products) {
        tile[d] = load_tile<Real, sizeof(Real) == 8>(centers, d, picked, tile, 1);
        return;
    }
    tile[d] = deflate(load_tile<Real, true>(centers, d, picked, tile, 1), product_share(d));
    for (int64_t j = 0; j < d; ++j) tile[j] *= -2;
}

}  // namespace
