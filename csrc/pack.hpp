// Packs centres for a screen, four abreast: word w of slot s is at [s / 4][w][s % 4].
#pragma once

#include "byte_screen.hpp"
#include "float_screens.hpp"

namespace {

template <class Real>
int pack(const kf_rows *centers, const int32_t *ids, void *scratch, kf_panel *panel) {
    Floats *tile = static_cast<Floats *>(scratch), max_norm = {}, max_residual = {};
    for (int32_t first = 0; first < panel->count; first += lanes) {
        Lanes picked;
        picked.take(ids + first, panel->count - first);
        const Floats *words = tile;
        int64_t n_words = centers->n_features + 1;
        if (panel->screen != KF_BYTES) {
            if (!pack_floats<Real>(*centers, picked, tile, panel->screen == KF_PRODUCTS)) return 0;
            store(panel->sizes + first, tile[n_words - 1]);
        } else {
#if defined(KF_BYTE_PRODUCTS)
            const Runs runs(centers->n_features);
            words = encode<Real, Real, true>(*centers, runs, picked, tile);
            n_words = header_words + runs.n_words + runs.count;
            if (!all(words[sq_norm_word] >= 0)) return 0;
            store(panel->sizes + first, words[step_word]);
            max_norm = max(words[norm_word] / words[step_word], max_norm);
            max_residual = max(words[residual_word] / words[step_word], max_residual);
#endif
        }
        float *out = panel->packed + first * n_words;
        for (int64_t word = 0; word < n_words; ++word) {
            KF_UNROLL for (int part = 0; part < lanes / 4; ++part)
                store(out + 4 * (part * n_words + word), quad_of(words[word], part));
        }
    }
    panel->max_norm = panel->max_residual = 0;
    for (int i = 0; i < lanes; ++i) {
        panel->max_norm = max(max_norm[i], panel->max_norm);
        panel->max_residual = max(max_residual[i], panel->max_residual);
    }
    return 1;
}

}  // namespace
