// The byte screen: dot products of rows and centres rounded to 8 bits, each on its own step.
//
// A code is a header and then words of four features. A row's bytes are stored plus 128,
// because one operand must be unsigned; each run of a centre starts with the sum that undoes it.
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

int64_t byte_code_size(int64_t n_features) { return 4 * (header_words + Runs(n_features).n_words); }

// Covers every float32 rounding, as a share of |x|^2 + |c|^2.
KF_INLINE float rounding_share(int64_t n_features) { return (n_features + 64) * 0x1p-22f; }

// Writes the header and words of each row of the tile, still one row to a lane.
template <bool OfCenter, int Stride>
KF_INLINE void quantize(const Floats *tile, Floats sq_norm, const Runs &runs, Floats *code) {
    // Where sums wrap, two products must fit 16 bits (2 * 255 * 64), and so must a run's dot
    // product: by Cauchy-Schwarz it is at most (230 + 2.83)(137 + 2.83), rounding included.
    constexpr float most_value = OfCenter && products_wrap ? 64 : 127;
    constexpr float most_run_norm = OfCenter ? 137 : 230;

    Floats largest[2] = {}, run_sq_norm = {};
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
        run_sq_norm = max(max(low, high), run_sq_norm);
    }
    Floats step =
        max(max(largest[0], largest[1]) * (1 / most_value), splat<Floats>(least_distance));
    if (products_wrap) step = max(sqrt(run_sq_norm) * (1 / most_run_norm), step);

    constexpr float shift = rounder + (OfCenter ? 0 : 128);
    const Floats inverse = 1 / step;
    Floats errors[4] = {}, *out = code + header_words * Stride;
    for (int64_t run = 0; run < runs.count; ++run) {
        Products bias = {};
        Floats *bias_word = out;
        out += OfCenter * Stride;
        for (int64_t word = run; word < runs.n_words; word += runs.count) {
            Words packed = {};
            KF_UNROLL for (int b = 0; b < 4; ++b) {
                Floats steps = tile[4 * word + b] * inverse, rounded = steps + shift;
                Floats error = steps - (rounded - shift);
                errors[b] += error * error;
                packed |= (Words(rounded) & 255) << 8 * b;
            }
            *out = Floats(packed), out += Stride;
            if (OfCenter) bias = add_products(bias, Ints(splat<Words>(0x80808080u)), Ints(packed));
        }
        if (OfCenter) *bias_word = Floats(-bias);
    }
    const float share = rounding_share(4 * runs.n_words);
    code[step_word * Stride] = step;
    code[residual_word * Stride] =
        sqrt((errors[0] + errors[1]) + (errors[2] + errors[3])) * step * (1 + share);
    code[sq_norm_word * Stride] = deflate(sq_norm, share);
    code[norm_word * Stride] = sqrt(sq_norm) * (1 + share) + least_distance;
}

// Returns the codes, which follow the floats in `tile`.
template <class Real, bool OfCenter>
KF_INLINE const Floats *encode(const kf_rows &block, const Runs &runs, const Lanes &picked,
                               Floats *tile) {
    Floats sq_norm = load_tile<Real, true>(block, block.n_features, picked, tile, 1);
    quantize<OfCenter, 1>(tile, sq_norm, runs, tile + 4 * runs.n_words);
    return tile + 4 * runs.n_words;
}

template <class Real>
void encode_as_bytes(const kf_rows *block, const int32_t *picks, int32_t count, void *tile,
                     uint8_t *out) {
    const int64_t size = byte_code_size(block->n_features), row_bytes = block->row_bytes;
    const Runs runs(block->n_features);
    for (int32_t first = 0; first < count; first += lanes) {
        Lanes picked;
        picked.take(picks + first, count - first);
        Lookahead lookahead{
            static_cast<const char *>(block->data), row_bytes, picks + min(first + lanes, count),
            picks + min(first + 2 * lanes, count),  lanes,     picked.consecutive};
        lookahead.step();
        const Floats *code = encode<Real, false>(*block, runs, picked, static_cast<Floats *>(tile));
        uint8_t *codes[lanes];
        KF_UNROLL for (int i = 0; i < lanes; ++i)
            codes[i] = out + size * picked.rows[i];
        for (int64_t byte = 0; byte < size; byte += 16) {
            const int64_t at = min(byte, size - 16);  // the last quad overlaps the one before
            transpose_out(code + at / 4, [&](int i) { return codes[i] + at; });
        }
    }
}

// As `encode`, straight into a scan's tile.
template <class Real>
void encode_tile(const kf_rows &block, const Lanes &picked, Floats *floats, Floats *tile) {
    const Floats sq_norm = load_tile<Real, true>(block, block.n_features, picked, floats, 1);
    quantize<false, 2>(floats, sq_norm, Runs(block.n_features), tile);
}

// |x.c - x^.c^| <= |x - x^||c| + |x^||c - c^| (Cauchy-Schwarz), with x^ and c^ the codes.
template <bool OneRun>
struct ByteScreen : CodedRows, LowerBoundScores {
    decltype(&encode_tile<float>) encode_fresh;
    const float *centers;
    Runs runs;
    Floats *floats, *tiles;
    float share;
    Floats gain[most_vectors], residual[most_vectors], code_norm[most_vectors];  // each times -2

    ByteScreen(const kf_scan &scan, const kf_panel &panel, decltype(encode_fresh) encoder)
        : CodedRows{scan.rows, scan.codes, byte_code_size(scan.rows.n_features)},
          LowerBoundScores(panel),
          encode_fresh(encoder),
          centers(panel.packed),
          runs(scan.rows.n_features),
          floats(static_cast<Floats *>(scan.tile)),
          tiles(floats + 4 * runs.n_words),
          share(rounding_share(4 * runs.n_words)) {}

    KF_INLINE int64_t center_words() const { return header_words + runs.n_words + runs.count; }
    KF_INLINE int64_t n_steps() const { return runs.n_words; }
    KF_INLINE int vectors_at_most() const {
        return min<int64_t>(KF_TILE_VECTORS / 3 / (header_words + runs.n_words), most_vectors);
    }
    KF_INLINE Floats *tile_of(int v) const {
        return paired_tile(tiles, v, header_words + runs.n_words);
    }

    KF_INLINE void load_rows(int v, const Lanes &picked) {
        Floats *tile = tile_of(v);
        if (!codes) return encode_fresh(block, picked, floats, tile);
        const uint8_t *rows[lanes];
        point_at_codes(picked, rows);
        for (int64_t word = 0; word < header_words + runs.n_words; word += 4) {
            const int64_t at = min(word, runs.n_words);  // the last quad overlaps the one before
            Floats words[4];
            transpose_in([&](int i) { return load<Quad<float>>(rows[i] + 4 * at); }, words);
            KF_UNROLL for (int i = 0; i < 4; ++i)
                tile[2 * (at + i)] = words[i];
        }
    }

    KF_INLINE void finish_rows(int v) {
        auto header = [&](Header word) { return tile_of(v)[2 * word]; };
        gain[v] = -2 * header(step_word);
        residual[v] = -2 * header(residual_word);
        code_norm[v] = -2 * (header(norm_word) + header(residual_word));
        sq_norm[v] = header(sq_norm_word) - least_distance * least_distance;
    }

    template <int Vectors, int Centers>
    KF_INLINE void squares(int vector, const float *quad, Trickle &trickle,
                           Floats (&out)[Centers][Vectors]) const {
        const float *words = quad + 4 * header_words;
        const Floats *column = tile_of(vector) + 2 * header_words;
        auto word_of = [&](int c) { return splat<Ints>(load<int32_t>(words + c)); };
        Ints dots[Centers][Vectors];
        auto add_run = [&](int64_t length, bool is_first) KF_INLINE_LAMBDA {
            Products sums[Centers][Vectors];
            for_each<Centers, Vectors>([&](int c, int v) { sums[c][v] = Products(word_of(c)); });
            const Floats *end = column + 2 * length;
            do {
                words += 4;
                trickle.step();
                for_each<Centers, Vectors>([&](int c, int v) {
                    sums[c][v] = add_products(sums[c][v], Ints(column[v]), word_of(c));
                });
            } while ((column += 2) < end);
            words += 4;
            for_each<Centers, Vectors>([&](int c, int v) {
                dots[c][v] = widen(sums[c][v]) + (is_first ? Ints{} : dots[c][v]);
            });
        };
        add_run(runs.length(0), true);
        for (int64_t run = 1; !OneRun && run < runs.count; ++run) {
            keep_in_memory(dots);
            add_run(runs.length(run), false);
        }
        for_each<Centers, Vectors>([&](int c, int v) {
            auto header = [&](Header word) { return quad[4 * word + c]; };
            const int row = vector + v;
            Floats rest = sq_norm[row] + header(sq_norm_word) + residual[row] * header(norm_word) +
                          code_norm[row] * header(residual_word);
            out[c][v] = convert<float, lanes>(dots[c][v]) * (gain[row] * header(step_word)) + rest;
        });
    }

    KF_INLINE Floats upper(int v, Ints score, int32_t first_slot) const {
        Floats center[header_words];
        header_of(score, first_slot, center);
        Floats doubt = residual[v] * center[norm_word] + code_norm[v] * center[residual_word];
        return widened(score, 4 * share * (sq_norm[v] + center[sq_norm_word]) - 2 * doubt);
    }
};

}  // namespace
#endif
