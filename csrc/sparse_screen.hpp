// The screen for sparse rows: dot products in float32, against slabs of transposed centres.
// The frame's origin is zero.
#pragma once

#include "sparse.hpp"
#include "tile.hpp"

namespace {

// A centre that is too long for the frame is packed as zeros with this squared norm. It is still
// farther than that from every row that the screen rules on.
constexpr float far_center = 1e28f, greatest_sparse_row = 1e24f;

KF_INLINE int64_t slab_width(const kf_panel &panel) {
    return panel.n_slots <= 4 ? 4 : min<int64_t>((panel.n_slots + 7) & ~7, KF_SLAB_CENTERS);
}

template <class Real>
int pack_sparse(const kf_rows *centers, const kf_norm *norms, const int32_t *ids, void *,
                const kf_panel *panel) {
    const int64_t d = centers->n_features, width = slab_width(*panel);
    const Real *points[KF_SLAB_CENTERS];
    Real scales[KF_SLAB_CENTERS];
    for (int slot = 0; slot < width; ++slot) {
        const int32_t id = ids[panel->first + min(slot, panel->count - 1)];
        const double square = norms[id].high * centers->scale * centers->scale;
        const bool fits = square < greatest_sq_norm;
        points[slot] = static_cast<const Real *>(centers->data) + id * d;
        scales[slot] = fits ? -2 * centers->scale : 0;
        float *header = panel->headers + (panel->first + slot) * header_words;
        header[sq_norm_word] = fits ? square : far_center;
        header[norm_word] = fits ? square : infinity;
    }
    // In runs that stay in the first-level cache while each four centres add their lanes.
    constexpr int run = 128;
    float *slab = panel->packed + panel->first * d;
    for (int64_t first = 0; first < d; first += run) {
        const int64_t end = min(first + run, d);
        for (int slot = 0; slot < width; slot += 4) {
            int64_t j = first;
            for (; j + 4 <= end; j += 4) {
                Quad<float> quads[4];
                KF_UNROLL for (int c = 0; c < 4; ++c)
                    quads[c] = convert<float, 4>(load<Quad<Real>>(points[slot + c] + j) *
                                                 scales[slot + c]);
                transpose_quads(quads);
                KF_UNROLL for (int c = 0; c < 4; ++c)
                    store(slab + (j + c) * width + slot, quads[c]);
            }
            for (; j < end; ++j)
                for (int c = slot; c < slot + 4; ++c)
                    slab[j * width + c] = points[c][j] * scales[c];
        }
    }
    return 1;
}

template <class Real>
struct SparseScreen : LowerBoundScores {
    kf_rows block;
    const float *centers, *slabs;  // a scan walks the centres' headers
    int64_t width, first, end, stride;
    float *dots;  // per vector, lane and slot from `first`, times -2
    Floats share[2];

    SparseScreen(const kf_scan &scan, const kf_panel &panel)
        : LowerBoundScores(panel),
          block(scan.rows),
          centers(panel.headers),
          slabs(panel.packed),
          width(slab_width(panel)),
          first(panel.first & ~7),
          end(panel.first + panel.count),
          stride(((end - first + 15) & ~15) + 16),
          dots(static_cast<float *>(scan.tile)) {}

    KF_INLINE int64_t center_words() const { return header_words; }
    KF_INLINE int64_t n_steps() const { return 0; }
    KF_INLINE int64_t row_bytes() const { return 0; }
    KF_INLINE const char *row_data() const { return static_cast<const char *>(block.data); }

    KF_INLINE int vectors_at_most() const { return 2; }
    KF_INLINE void finish_rows(int) {}

    __attribute__((noinline)) void load_rows(int v, const Lanes &picked) {
        const int32_t last = picked.rows[lanes - 1], first_row = picked.rows[0];
        if (block.starts[last] - block.starts[first_row] > 64 * lanes)  // they are far apart
            for (int32_t row : picked.rows) SparseRow<Real>(block, row).fetch();
        for (int64_t slot = first; slot < end;) {
            const int64_t lane = slot % KF_SLAB_CENTERS, count = min(width - lane, end - slot);
            for (int i = 0; i < lanes; ++i) {
                const SparseRow<Real> row(block, picked.rows[i]);
                const double factor = row.factor * block.scale;
                const float *slab = slabs + (slot - lane) * block.n_features + lane;
                float *out = dots + (v * lanes + i) * stride + slot - first;
                if (width == 4)
                    slab_products<Quad<float>, 1>(row, factor, slab, 4, out);
                else
                    slab_products(row, factor, slab, width, count, out);
            }
            slot += count;
        }
        Floats squares, counts;
        for (int i = 0; i < lanes; ++i) {
            const int32_t row = picked.rows[i];
            squares[i] = block.sq_lengths[row] * block.scale * block.scale;
            counts[i] = block.ends[row] - block.starts[row];
        }
        // Covers every float32 rounding, as a share of |x|^2 + |c|^2.
        share[v] = (counts + 32) * 0x1p-23f;
        sq_norm[v] = (squares < greatest_sparse_row) & (share[v] < 0.1f)
                         ? squares * (1 - share[v]) - least_distance * least_distance
                         : splat<Floats>(__builtin_nanf(""));
    }

    template <int Vectors, int Centers>
    KF_INLINE void squares(int, const float *quad, Trickle &,
                           Floats (&out)[Centers][Vectors]) const {
        const float *from = dots + (quad - centers) / header_words - first;
        KF_UNROLL for (int v = 0; v < Vectors; ++v) {
            Floats products[4];
            transpose_in([&](int i) { return load<Quad<float>>(from + (v * lanes + i) * stride); },
                         products);
            KF_UNROLL for (int c = 0; c < Centers; ++c)
                out[c][v] = products[c] +
                            (sq_norm[v] + (1 - share[v]) * quad[c * header_words + sq_norm_word]);
        }
    }

    KF_INLINE Floats upper(int v, Ints score, int32_t first_slot) const {
        Floats center[header_words];
        header_of(score, first_slot, center);
        return widened(score, 2.5f * share[v] * (sq_norm[v] + center[norm_word]));
    }
};

}  // namespace
