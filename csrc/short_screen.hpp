// The short screen: dot products of rows and centres rounded to 16 bits.
//
// A point's step is its norm over 32767, so no feature and no dot product can overflow, and the
// rounding error is bounded without being measured. That makes encoding cheap enough to do in
// the tile, on every scan.
#pragma once

#include "float_screens.hpp"

#if defined(KF_SHORT_PRODUCTS)
namespace {

constexpr float short_norm = 32767;

// Writes two features to every `stride`th word of `out`, and returns the step.
KF_INLINE Floats round_to_shorts(const Floats *tile, int64_t n_features, Floats sq_norm,
                                 Floats *out, int stride) {
    const Floats norm = sqrt(sq_norm) * (1 + product_share(n_features)) + least_distance;
    const Floats inverse = short_norm / norm;
    for (int64_t j = 0; j < n_features; j += 2, out += stride) {
        Words low = Words(tile[j] * inverse + rounder),
              high = Words(tile[j + 1] * inverse + rounder);
        *out = Floats((low & 0xffff) | high << 16);
    }
    return norm * (1 / short_norm);
}

// Returns a centre's header and words, which follow the floats in `tile`.
template <class Real>
KF_INLINE const Floats *pack_shorts(const kf_rows &centers, const Lanes &picked, Floats *tile) {
    const int64_t d = centers.n_features;
    const Floats sq_norm = load_tile<Real, true>(centers, d, picked, tile, 1);
    Floats *code = tile + d + 4;
    code[step_word] = round_to_shorts(tile, d, sq_norm, code + header_words, 1);
    code[sq_norm_word] = deflate(sq_norm, product_share(d));
    code[residual_word] = code[norm_word] = Floats{};
    return code;
}

template <class Real>
struct ShortScreen : FloatTiles<Real, 0, true>, LowerBoundScores {
    float share;
    int32_t doubt;  // |x.c - x^.c^| in steps, by Cauchy-Schwarz as in the byte screen
    Floats gain[2];

    ShortScreen(const kf_scan &scan, const kf_panel &panel)
        : ShortScreen::FloatTiles(scan, panel),
          LowerBoundScores(panel),
          share(product_share(this->width())) {
        const float residual = 0.51f * __builtin_sqrtf(this->width());
        doubt = residual * (2 * short_norm + residual) + 1;
    }

    KF_INLINE int64_t center_words() const { return header_words + (this->width() + 1) / 2; }

    KF_INLINE void load_rows(int v, const Lanes &picked) {
        const int64_t d = this->width();
        Floats *floats = this->tiles + d + 2;
        const Floats squares = load_tile<Real, true>(this->block, d, picked, floats, 1);
        gain[v] = -2 * round_to_shorts(floats, d, squares, this->tiles + v, 2);
        sq_norm[v] = deflate(squares, share) - least_distance * least_distance;
    }

    template <int Vectors, int Centers>
    KF_INLINE void squares(const float *quad, Floats (&out)[Centers][Vectors]) const {
        Ints dots[Centers][Vectors];
        for_each<Centers, Vectors>([&](int c, int v) { dots[c][v] = splat<Ints>(doubt); });
        const float *words = quad + 4 * header_words, *end = quad + 4 * center_words();
        const Floats *column = this->tiles;
        do {
            for_each<Centers, Vectors>([&](int c, int v) {
                dots[c][v] = add_short_products(dots[c][v], Ints(column[v]),
                                                splat<Ints>(load<int32_t>(words + c)));
            });
            column += 2;
        } while ((words += 4) < end);
        for_each<Centers, Vectors>([&](int c, int v) {
            out[c][v] = convert<float, lanes>(dots[c][v]) * (gain[v] * quad[4 * step_word + c]) +
                        (sq_norm[v] + quad[4 * sq_norm_word + c]);
        });
    }

    KF_INLINE Floats upper(int v, Ints score, int32_t first_slot) const {
        Floats center[header_words];
        header_of(score, first_slot, center);
        return widened(score, 2.5f * share * (sq_norm[v] + center[sq_norm_word]) -
                                  2.0f * doubt * gain[v] * center[step_word]);
    }
};

}  // namespace
#endif
