// The byte screen: dot products of rows and centres rounded to 8 bits, each on its own step.
//
// A code is a kf_code_header and then words of four features. A row's bytes are stored plus 128,
// because one operand must be unsigned; a centre's words are followed by the sums that undo it.
#pragma once

#include "tile.hpp"

#if defined(KF_BYTE_PRODUCTS)
namespace {

// Wrapping 16-bit sums are widened after every run of at most 16 words. A run takes words from
// all along the row, so that runs have similar norms even where features do not.
struct Runs {
    int64_t n_words, count, short_length, n_long;

    explicit Runs(int64_t n_features)
        : n_words((n_features + 3) / 4),
          count(products_wrap ? (n_words + 15) / 16 : 1),
          short_length(n_words / count),
          n_long(n_words % count) {}
    KF_INLINE int64_t length(int64_t run) const { return short_length + (run < n_long); }
};

int64_t code_size(int64_t n_features, int of_center) {
    Runs runs(n_features);
    return sizeof(kf_code_header) + 4 * (runs.n_words + (of_center ? runs.count : 0));
}

// Covers every float32 rounding, as a share of |x|^2 + |c|^2.
KF_INLINE float rounding_share(int64_t n_features) { return (n_features + 64) * 0x1p-22f; }

// Writes the header and words of each row of the tile, still one row to a lane.
template <bool OfCenter>
KF_INLINE void quantize(const Floats *tile, const Runs &runs, Floats *code) {
    // Where sums wrap, two products must fit 16 bits (2 * 255 * 64), and so must a run's dot
    // product: by Cauchy-Schwarz it is at most (230 + 2.83)(137 + 2.83), rounding included.
    constexpr float most_value = OfCenter && products_wrap ? 64 : 127;
    constexpr float most_run_norm = OfCenter ? 137 : 230;

    Floats largest[2] = {}, sq_norm = {}, run_sq_norm = {};
    for (int64_t run = 0; run < runs.count; ++run) {
        Floats squares[4] = {};
        for (int64_t word = run; word < runs.n_words; word += runs.count) {
            KF_UNROLL for (int b = 0; b < 4; ++b) {
                Floats value = tile[4 * word + b];
                squares[b] += value * value;
                largest[b & 1] = Floats(max(Ints(abs(value)), Ints(largest[b & 1])));
            }
        }
        Floats low = squares[0] + squares[1], high = squares[2] + squares[3];
        sq_norm += low + high;
        run_sq_norm = max(max(low, high), run_sq_norm);
    }
    Floats step = max(max(largest[0], largest[1]) * (1 / most_value), splat<Floats>(least_distance));
    if (products_wrap) step = max(sqrt(run_sq_norm) * (1 / most_run_norm), step);

    // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low byte.
    constexpr float rounder = 0x1.8p23f + (OfCenter ? 0 : 128);
    const Floats inverse = 1 / step;
    Floats errors[4] = {}, *out = code + 4;
    for (int64_t run = 0; run < runs.count; ++run) {
        Products bias = {};
        for (int64_t word = run; word < runs.n_words; word += runs.count) {
            Words packed = {};
            KF_UNROLL for (int b = 0; b < 4; ++b) {
                Floats steps = tile[4 * word + b] * inverse, rounded = steps + rounder;
                Floats error = steps - (rounded - rounder);
                errors[b] += error * error;
                packed |= (Words(rounded) & 255) << 8 * b;
            }
            *out++ = Floats(packed);
            if (OfCenter) bias = add_products(bias, Ints(splat<Words>(0x80808080u)), Ints(packed));
        }
        if (OfCenter) code[4 + runs.n_words + run] = Floats(-bias);
    }
    const float share = rounding_share(4 * runs.n_words);
    code[0] = step;
    code[1] = sqrt((errors[0] + errors[1]) + (errors[2] + errors[3])) * step * (1 + share);
    // NaN marks a point that is too far out for the frame: no centre is ruled out for it.
    code[2] = sq_norm < 1e30f ? sq_norm * (1 - share) : splat<Floats>(__builtin_nanf(""));
    code[3] = sqrt(sq_norm) * (1 + share) + least_distance;
}

// A centre's code goes to its slot, and a row's to its own place in the block.
template <class Row, class Real, bool OfCenter>
void encode(const kf_rows *block, const int32_t *picks, int32_t count, void *scratch,
            uint8_t *out) {
    const int64_t d = block->n_features, size = code_size(d, OfCenter);
    const Runs runs(d);
    Floats *tile = static_cast<Floats *>(scratch), *code = tile + 4 * runs.n_words;
    for (int32_t first = 0; first < count; first += lanes) {
        Lanes picked;
        picked.take(picks + first, count - first);
        load_tile<Row, Real, true>(*block, d, picked, tile);
        quantize<OfCenter>(tile, runs, code);

        uint8_t *codes[lanes];
        KF_UNROLL for (int i = 0; i < lanes; ++i)
            codes[i] = out + size * (OfCenter ? min(first + i, count - 1) : picked.rows[i]);
        for (int64_t byte = 0; byte < size; byte += 16) {
            const int64_t at = min(byte, size - 16);  // the last quad overlaps the one before
            Floats quads[4] = {code[at / 4], code[at / 4 + 1], code[at / 4 + 2], code[at / 4 + 3]};
            transpose_quads(quads);
            KF_UNROLL for (int i = 0; i < lanes; ++i)
                store(codes[i] + at, load<Quad<float>>(reinterpret_cast<float *>(&quads[i % 4]) + (i & ~3)));
        }
    }
}

// |x.c - x^.c^| <= |x - x^||c| + |x^||c - c^| (Cauchy-Schwarz). With the panel's largest norm
// and residual, that is at most a term of the row times the centre's step.
struct ByteScreen {
    static constexpr int n_tracked = 3;  // a second candidate is common, a third is not

    const uint8_t *codes, *centers;
    Runs runs;
    int64_t row_size, center_size;
    Floats *tiles;
    float max_norm, max_residual, share;
    Floats gain[2], doubt[2], sq_norm[2];

    ByteScreen(const kf_scan &scan, const kf_panel &panel)
        : codes(scan.codes),
          centers(static_cast<const uint8_t *>(panel.packed)),
          runs(scan.rows.n_features),
          row_size(code_size(scan.rows.n_features, false)),
          center_size(code_size(scan.rows.n_features, true)),
          tiles(static_cast<Floats *>(scan.tile)),
          max_norm(panel.max_norm),
          max_residual(panel.max_residual),
          share(rounding_share(4 * runs.n_words)) {}

    KF_INLINE Floats *tile(int v) const { return tiles + v * (runs.n_words + 4); }
    KF_INLINE int64_t row_bytes() const { return row_size; }
    KF_INLINE const char *row_data() const { return reinterpret_cast<const char *>(codes); }

    KF_INLINE void load_rows(int v, const Lanes &picked) {
        const uint8_t *rows[lanes];
        KF_UNROLL for (int i = 0; i < lanes; ++i) rows[i] = codes + picked.rows[i] * row_size;
        Floats header[4];
        transpose_in([&](int i) { return load<Quad<float>>(rows[i]); }, header);
        for (int64_t word = 0; word < runs.n_words; word += 4) {
            const int64_t at = min(word, runs.n_words - 4);  // may reach back into the header
            Floats *to = tile(v) + 4 + at;
            transpose_in([&](int i) { return load<Quad<float>>(rows[i] + 16 + 4 * at); }, to);
        }
        gain[v] = -2 * header[0];
        doubt[v] = -2 * (header[1] * max_norm + (header[3] + header[1]) * max_residual);
        sq_norm[v] = header[2] - least_distance * least_distance;
    }

    // Lower bounds, which may be negative. Those sort first, in reverse, and all pass any limit.
    template <int Vectors, int Centers>
    KF_INLINE void squares(int32_t slot, Floats (&out)[Centers][Vectors]) const {
        const uint8_t *first = centers + slot * center_size;
        auto word_of = [&](int c, int64_t word) {
            return splat<Ints>(load<int32_t>(first + c * center_size + 16 + 4 * word));
        };
        Ints dots[Centers][Vectors] = {};
        for (int64_t run = 0, word = 0; run < runs.count; ++run) {
            Products sums[Centers][Vectors];
            KF_UNROLL for (int c = 0; c < Centers; ++c)
                KF_UNROLL for (int v = 0; v < Vectors; ++v)
                    sums[c][v] = Products(word_of(c, runs.n_words + run));
            const int64_t end = word + runs.length(run);
            do {
                KF_UNROLL for (int c = 0; c < Centers; ++c)
                    KF_UNROLL for (int v = 0; v < Vectors; ++v)
                        sums[c][v] = add_products(sums[c][v], Ints(tile(v)[4 + word]), word_of(c, word));
            } while (++word < end);
            KF_UNROLL for (int c = 0; c < Centers; ++c)
                KF_UNROLL for (int v = 0; v < Vectors; ++v) dots[c][v] += widen(sums[c][v]);
        }
        KF_UNROLL for (int c = 0; c < Centers; ++c) {
            auto center = reinterpret_cast<const kf_code_header *>(first + c * center_size);
            KF_UNROLL for (int v = 0; v < Vectors; ++v)
                out[c][v] = (convert<float, lanes>(dots[c][v]) * gain[v] + doubt[v]) * center->step +
                            (sq_norm[v] + center->sq_norm);
        }
    }

    KF_INLINE Floats lower(int, Ints score) const {
        return as_lower_bound(sqrt(max(floor_of(score), Floats{})));
    }
    KF_INLINE Floats upper(int v, Ints score, int32_t first_slot) const {
        int32_t slots[lanes];
        store(slots, (score & index_bits) + first_slot);
        Floats step = Floats(gather(centers, slots, center_size)), norm = step * max_norm;
        Floats width = -2 * doubt[v] * step + 4 * share * (sq_norm[v] + norm * norm);
        return sqrt(max(Floats{}, ceiling_of(score)) + width) + 2 * least_distance;
    }
    KF_INLINE Ints limit(int v, Floats distance) const {
        return score_limit(distance * distance * (1 + 0x1p-22f) + sq_norm[v] * 0);
    }
};

}  // namespace
#endif
