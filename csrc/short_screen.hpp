// The short screen: dot products of rows and centres rounded to 16 bits.
//
// A point's step is its norm over 32767, so no feature and no dot product can overflow, and the
// rounding error is bounded without being measured. That makes encoding cheap enough to do in
// the tile, on every scan. Dominant features would leave the others no digits, so they are taken
// out and compared by direct differences.
#pragma once

#include "float_screens.hpp"

#if defined(KF_SHORT_PRODUCTS)
namespace {

constexpr float short_norm = 32767;

KF_INLINE Floats norm_above(Floats sq_norm, int64_t n_features) {
    return sqrt(sq_norm) * (1 + product_share(n_features)) + least_distance;
}

// Writes two features to each word of `out`, which may be `tile`. Both have this `stride`.
KF_INLINE void pair_as_shorts(const Floats *tile, int64_t n_features, Floats inverse, Floats *out,
                              int stride) {
    for (int64_t j = 0; j < n_features; j += 2, tile += 2 * stride, out += stride) {
        Words low = Words(tile[0] * inverse + rounder),
              high = Words(tile[stride] * inverse + rounder);
        *out = Floats((low & 0xffff) | high << 16);
    }
}

// Rounding moves a dominant gap g by about 2^-23 |x|. That changes its square by less than a share
// `gap_share` of itself plus a share `length_share` of |x|^2 + |c|^2.
KF_INLINE float gap_share(int64_t n_features) { return 0x1p-12f + 2 * product_share(n_features); }
constexpr float length_share = 0x1p-31f;

// Moves the dominant features from the tile to `out`, and returns the squared norm of the rest.
KF_INLINE Floats set_apart(const kf_rows &block, Floats *tile, int stride, Floats sq_norm,
                           Floats *out) {
    if (!block.n_dominant) return sq_norm;
    for (int32_t i = 0; i < block.n_dominant; ++i) {
        out[i] = tile[block.dominant[i] * stride] * (1 - gap_share(block.n_features) / 2);
        tile[block.dominant[i] * stride] = Floats{};
    }
    Floats squares[4] = {};
    for (int64_t j = 0; j < block.n_features; j += 4) {
        KF_UNROLL for (int i = 0; i < 4; ++i)
            squares[i] += Euclidean::term(tile[(j + i) * stride]);
    }
    return (squares[0] + squares[1]) + (squares[2] + squares[3]);
}

KF_INLINE int64_t short_center_words(const kf_rows &block) {
    return header_words + (block.n_features + 1) / 2 + block.n_dominant;
}

// Returns a centre's header, words and dominant features, which follow the floats in `tile`.
template <class Real>
KF_INLINE const Floats *pack_shorts(const kf_rows &centers, const Lanes &picked, Floats *tile) {
    const int64_t d = centers.n_features;
    Floats *code = tile + d + 4;
    const Floats whole = load_tile<Real, true>(centers, d, picked, tile, 1);
    const Floats rest = set_apart(centers, tile, 1, whole, code + header_words + (d + 1) / 2);
    const Floats norm = norm_above(rest, d);
    pair_as_shorts(tile, d, short_norm / norm, code + header_words, 1);
    code[step_word] = norm * (1 / short_norm);
    code[residual_word] = length_share * deflate(whole, 0);
    code[sq_norm_word] = rest * (1 - product_share(d)) - code[residual_word];
    code[norm_word] = Floats{};
    return code;
}

template <class Real>
struct ShortScreen : FloatTiles<Real, 0, true>, LowerBoundScores {
    float share;
    int32_t doubt;  // |x.c - x^.c^| in steps, by Cauchy-Schwarz as in the byte screen
    Floats gain[most_vectors], slack[most_vectors], inverse[most_vectors];
    Floats dominant[most_vectors][KF_MAX_DOMINANT];

    ShortScreen(const kf_scan &scan, const kf_panel &panel)
        : ShortScreen::FloatTiles(scan, panel),
          LowerBoundScores(panel),
          share(product_share(this->width())) {
        const float residual = 0.51f * __builtin_sqrtf(this->width());
        doubt = residual * (2 * short_norm + residual) + 1;
    }

    KF_INLINE int64_t n_steps() const { return (this->width() + 1) / 2; }
    KF_INLINE int64_t center_words() const { return short_center_words(this->block); }

    KF_INLINE void load_rows(int v, const Lanes &picked) {
        const Floats whole = this->fill(v, picked);
        const Floats rest = set_apart(this->block, this->tile_of(v), 2, whole, dominant[v]);
        const Floats norm = norm_above(rest, this->width());
        inverse[v] = short_norm / norm;
        gain[v] = norm * (-2 / short_norm);
        slack[v] = length_share * deflate(whole, 0);
        sq_norm[v] = rest * (1 - share) - slack[v] - least_distance * least_distance;
    }

    KF_INLINE void finish_rows(int v) {
        pair_as_shorts(this->tile_of(v), this->width(), inverse[v], this->tile_of(v), 2);
    }

    template <int Vectors, int Centers>
    KF_INLINE void squares(int vector, const float *quad, Trickle &trickle,
                           Floats (&out)[Centers][Vectors]) const {
        Ints dots[Centers][Vectors];
        for_each<Centers, Vectors>([&](int c, int v) { dots[c][v] = splat<Ints>(doubt); });
        const float *words = quad + 4 * header_words, *end = words + 4 * ((this->width() + 1) / 2);
        const Floats *column = this->tile_of(vector);
        do {
            for_each<Centers, Vectors>([&](int c, int v) {
                dots[c][v] = add_short_products(dots[c][v], Ints(column[v]),
                                                splat<Ints>(load<int32_t>(words + c)));
            });
            column += 2;
            trickle.step();
        } while ((words += 4) < end);
        for_each<Centers, Vectors>([&](int c, int v) {
            out[c][v] =
                convert<float, lanes>(dots[c][v]) * (gain[vector + v] * quad[4 * step_word + c]) +
                (sq_norm[vector + v] + quad[4 * sq_norm_word + c]);
        });
        for (int32_t i = 0; __builtin_expect(i < this->block.n_dominant, 0); ++i) {
            for_each<Centers, Vectors>([&](int c, int v) {
                out[c][v] += Euclidean::term(dominant[vector + v][i] - end[4 * i + c]);
            });
        }
    }

    KF_INLINE Floats upper(int v, Ints score, int32_t first_slot) const {
        Floats center[header_words];
        header_of(score, first_slot, center);
        Floats width = 2.5f * share * (sq_norm[v] + center[sq_norm_word]) -
                       2.0f * doubt * gain[v] * center[step_word] +
                       2.5f * (slack[v] + center[residual_word]);
        if (this->block.n_dominant)
            width += 3 * gap_share(this->width()) * (max(Floats{}, ceiling_of(score)) + width);
        return widened(score, width);
    }
};

}  // namespace
#endif
