// The float screen: direct differences in float32, whatever the data's type.
#pragma once

#include "tile.hpp"

namespace {

// `Features` fixes the width at compile time, or is 0.
template <class Row, class Real, int Features>
struct FloatScreen {
    static constexpr bool rounds_input = sizeof(Real) == 8;
    static constexpr int n_tracked = 2;  // near ties are rare

    kf_rows block;
    const float *centers;
    Floats *tiles;
    float relative;    // rounding in the sum, in the score's low byte and in the canonical distance
    Floats slack[2];   // the shift of a distance when the row and the centre round to float32

    FloatScreen(const kf_scan &scan, const kf_panel &panel)
        : block(scan.rows),
          centers(static_cast<const float *>(panel.packed)),
          tiles(static_cast<Floats *>(scan.tile)),
          relative((width() + 16) * 0x1p-23f + 0x1p-15f) {}

    KF_INLINE int64_t width() const { return Features ? Features : block.n_features; }
    KF_INLINE Floats *tile(int v) const { return tiles + v * (width() + 4); }
    KF_INLINE int64_t row_bytes() const { return width() * sizeof(Row); }
    KF_INLINE const char *row_data() const { return static_cast<const char *>(block.data); }

    KF_INLINE void load_rows(int v, const Lanes &picked) {
        load_tile<Row, Real, rounds_input>(block, width(), picked, tile(v));
        Floats even = {}, odd = {};
        for (int64_t j = 0; j < width(); j += 2) {
            even += tile(v)[j] * tile(v)[j];
            odd += tile(v)[j + 1] * tile(v)[j + 1];
        }
        // A row that is not finite in the frame gets no finite slack, so nothing is ruled out.
        slack[v] = (rounds_input ? sqrt(even + odd) * 0x1p-22f : (even + odd) * 0) + least_distance;
    }

    template <int Vectors, int Centers>
    KF_INLINE void squares(int32_t slot, Floats (&out)[Centers][Vectors]) const {
        const float *first = centers + slot * width();
        auto add = [&](int64_t j, bool is_first) __attribute__((always_inline)) {
            KF_UNROLL for (int c = 0; c < Centers; ++c) {
                KF_UNROLL for (int v = 0; v < Vectors; ++v) {
                    Floats gap = tile(v)[j] - first[c * width() + j];
                    out[c][v] = is_first ? gap * gap : out[c][v] + gap * gap;
                }
            }
        };
        add(0, true);
        for (int64_t j = 1; j < width(); ++j) add(j, false);
    }

    KF_INLINE Floats lower(int v, Ints score) const {
        return as_lower_bound(sqrt(floor_of(score)) * (1 - relative) - slack[v]);
    }
    KF_INLINE Floats upper(int v, Ints score, int32_t) const {
        return sqrt(floor_of(score)) * (1 + relative) + slack[v];
    }
    KF_INLINE Ints limit(int v, Floats distance) const {
        Floats reach = (distance + slack[v]) * (1 + relative);
        return score_limit(reach * reach);
    }
};

template <class Real>
void pack_floats(const kf_rows *centers, const int32_t *ids, int32_t count, float *out) {
    const int64_t d = centers->n_features;
    const Real scale = centers->scale, *origin = static_cast<const Real *>(centers->origin);
    for (int32_t slot = 0; slot < count; ++slot) {
        const Real *center = static_cast<const Real *>(centers->data) + ids[slot] * d;
        for (int64_t j = 0; j < d; ++j)
            out[slot * d + j] = (sizeof(Real) == 8 ? center[j] - origin[j] : center[j]) * scale;
    }
}

}  // namespace
