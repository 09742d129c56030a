// Packs centres for a screen, four abreast: word w of slot s is at [s / 4][w][s % 4].
#pragma once

#include "byte_screen.hpp"
#include "float_screens.hpp"
#include "lattice_screen.hpp"
#include "short_screen.hpp"

namespace {

template <class Real>
int pack_dense(const kf_rows *centers, const kf_norm *, const int32_t *ids, void *scratch,
               const kf_panel *panel) {
    const int64_t d = centers->n_features, end = panel->first + panel->count;
    Floats *tile = static_cast<Floats *>(scratch);
    for (int32_t first = panel->first; first < end; first += lanes) {
        Lanes picked;
        picked.take(ids + first, end - first);
        const Floats *words = tile;
        Floats header[header_words] = {};
        int64_t n_words = d + 1;
        switch (panel->screen) {
#if defined(KF_BYTE_PRODUCTS)
            case KF_BYTES: {
                const Runs runs(d);
                words = encode<Real, true>(*centers, runs, picked, tile);
                n_words = header_words + runs.n_words + runs.count;
                break;
            }
            case KF_LATTICE:
                if (!pack_on_lattice<Real>(*centers, picked, tile)) return 0;
                n_words = 1 + lattice_words(d);
                break;
#endif
#if defined(KF_SHORT_PRODUCTS)
            case KF_SHORTS:
                words = pack_shorts<Real>(*centers, picked, tile);
                n_words = short_center_words(*centers);
                break;
#endif
            default:
                pack_floats<Real>(*centers, picked, tile, panel->screen == KF_PRODUCTS);
        }
        if (panel->screen == KF_BYTES || panel->screen == KF_SHORTS)
            __builtin_memcpy(header, words, sizeof header);
        if (panel->screen == KF_PRODUCTS) header[sq_norm_word] = words[d];
        if (!all(header[sq_norm_word] < infinity)) return 0;
        transpose_out(header, [&](int i) { return panel->headers + (first + i) * header_words; });
        float *out = panel->packed + first * n_words;
        for (int64_t word = 0; word < n_words; ++word) {
            KF_UNROLL for (int part = 0; part < lanes / 4; ++part)
                store(out + 4 * (part * n_words + word), quad_of(words[word], part));
        }
    }
    return 1;
}

}  // namespace
