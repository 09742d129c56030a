// Tiles: picked rows transposed so that each has a lane. Nothing is ever summed across lanes,
// and centres need no padding, which suits narrow rows and small k as well as wide and large.
#pragma once

#include "reader.hpp"

namespace {

constexpr int most_vectors = 8;  // of rows in a scan's tile

// One vector's worth of picked rows. Spare lanes repeat the last row.
struct Lanes {
    int32_t rows[lanes];
    unsigned used;
    bool consecutive;

    KF_INLINE void take(const int32_t *picks, int64_t n_left) {
        used = first_bits(n_left);
        if (n_left >= lanes)
            store(rows, load<Ints>(picks));
        else
            for (int i = 0; i < lanes; ++i) rows[i] = picks[min<int64_t>(i, n_left - 1)];
        consecutive = all(load<Ints>(rows) == picks[0] + lane_numbers());
    }

    KF_INLINE Floats read(const float *values) const {
        return consecutive ? load<Floats>(values + rows[0]) : Floats(gather(values, rows));
    }

    template <class T>
    KF_INLINE void write(T *values, Vec<T> vector) const {
        if (consecutive) return store(values + rows[0], vector);
        KF_UNROLL for (int i = 0; i < lanes; ++i)
            values[rows[i]] = vector[i];
    }
};

// Asks for a run of rows at the pace of a product loop. Asked for in bursts, they would stall it.
struct Trickle {
    uintptr_t next, pace;

    KF_INLINE void step() {
        if (pace) __builtin_prefetch(reinterpret_cast<const void *>(next += pace));
    }
};

// Fetches the next tile's rows a few at a time, while this one is being scored.
struct Lookahead {
    const char *data;
    int64_t row_bytes;
    const int32_t *next, *end;
    int per_step;
    bool consecutive;
    Trickle trickle = {};

    KF_INLINE void step() {
        if (__builtin_expect(next >= end, 1)) return;
        const int32_t *stop = min(next + per_step, end);
        // Consecutive rows may share cache lines, and narrow ones need a longer head start.
        if (consecutive) prefetch(data + *next * row_bytes + 1024, (stop - next) * row_bytes);
        for (; !consecutive && next < stop; ++next) prefetch(data + *next * row_bytes, row_bytes);
        next = stop;
    }
};

// `words_of(lane)` gives four words of that lane's row; out[w] becomes word w of every row.
template <class WordsOf>
KF_INLINE void transpose_in(WordsOf words_of, Floats *out) {
    Floats words[4];
    KF_UNROLL for (int i = 0; i < 4; ++i) {
        Quad<float> parts[lanes / 4];
        KF_UNROLL for (int part = 0; part < lanes / 4; ++part)
            parts[part] = words_of(4 * part + i);
        words[i] = join(parts);
    }
    transpose_quads(words);
    KF_UNROLL for (int i = 0; i < 4; ++i)
        out[i] = words[i];
}

// The same for two float64 values of each row.
template <class ValuesOf>
KF_INLINE void transpose_in(ValuesOf values_of, Vec<double> *out) {
    Quad<float> even[lanes / 4], odd[lanes / 4];
    KF_UNROLL for (int part = 0; part < lanes / 4; ++part)
        even[part] = values_of(2 * part), odd[part] = values_of(2 * part + 1);
    out[0] = Vec<double>(join(even)), out[1] = Vec<double>(join(odd));
    transpose_pairs(out[0], out[1], UpTo<lanes / 2>{});
}

// The reverse of the first: stores four words of each lane at `place_of(lane)`.
template <class PlaceOf>
KF_INLINE void transpose_out(const Floats *words, PlaceOf place_of) {
    Floats quads[4] = {words[0], words[1], words[2], words[3]};
    transpose_quads(quads);
    KF_UNROLL for (int i = 0; i < lanes; ++i)
        store(place_of(i), quad_of(quads[i % 4], i / 4));
}

// Fills every `stride`th vector of `tile` with the rows in the frame, as float32, padded with zeros
// to a multiple of four features. Without `Shifted` the origin is ignored, which leaves float32
// rows exact. Returns their squared norms.
template <class Real, bool Shifted>
KF_INLINE Floats load_tile(const kf_rows &block, int64_t d, const Lanes &picked, Floats *tile,
                           int stride) {
    RowReader<Real, lanes> reader;
    reader.read(block, d, picked.rows);
    const Real scale = block.scale, *origins = static_cast<const Real *>(block.origin);

    Floats squares[2] = {};
    auto place = [&](int64_t j, auto... count) KF_INLINE_LAMBDA {
        // The scale is a power of two, so x * scale - origin rounds as (x - origin) * scale does.
        const Quad<Real> origin = Shifted ? load<Quad<Real>>(origins + j) * scale : Quad<Real>{};
        Floats columns[4];
        if constexpr (sizeof(Real) == 8) {
            auto in_frame = [&](int i) KF_INLINE_LAMBDA {
                return convert<float, 4>(reader.template values<4>(i, j, count...) * scale -
                                         origin);
            };
            transpose_in(in_frame, columns);
        } else {
            transpose_in([&](int i) { return load_as<Real, 4>(reader.rows[i] + j, count...); },
                         columns);
            KF_UNROLL for (int c = 0; c < 4; ++c) {
                if (reader.is_scaled)
                    columns[c] = rounded(columns[c] * load<Floats>(reader.factors));
                columns[c] = Shifted ? columns[c] * scale - origin[c] : columns[c] * scale;
            }
        }
        KF_UNROLL for (int c = 0; c < 4; ++c) {
            tile[(j + c) * stride] = columns[c];
            squares[c & 1] += columns[c] * columns[c];
        }
    };
    auto place_all = [&]() KF_INLINE_LAMBDA {
        int64_t j = 0;
        for (; j + 4 <= d; j += 4) place(j);
        if (j < d) place(j, int(d - j));
    };
    reader.is_scaled ? place_all() : place_all();  // so that each is compiled knowing which
    return squares[0] + squares[1];
}

// Where vector v starts among tiles of `n_words` each. Two vectors at a time are interleaved.
KF_INLINE Floats *paired_tile(Floats *tiles, int v, int64_t n_words) {
    return tiles + (v & ~1) * n_words + (v & 1);
}

// What a screen reads: the rows' codes if they are kept, or else the rows.
struct CodedRows {
    kf_rows block;
    const uint8_t *codes;
    int64_t code_size;

    KF_INLINE int64_t row_bytes() const { return codes ? code_size : block.row_bytes; }
    KF_INLINE const char *row_data() const {
        return static_cast<const char *>(codes ? codes : block.data);
    }
    KF_INLINE void point_at_codes(const Lanes &picked, const uint8_t *(&rows)[lanes]) const {
        KF_UNROLL for (int i = 0; i < lanes; ++i)
            rows[i] = codes + picked.rows[i] * code_size;
    }
};

// Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
constexpr float rounder = 0x1.8p23f;

// A score is a cost's bits with a centre's index in the low byte, so that integer
// minima find the nearest centres and their indices at once.
constexpr int32_t index_bits = KF_PANEL_CENTERS - 1;
constexpr int32_t no_score = 0x7f800000;  // infinity

// In the frame, shorter distances may have underflowed and longer ones overflowed.
constexpr float least_distance = 1e-12f, greatest_distance = 1e18f, greatest_sq_norm = 1e30f;

KF_INLINE Floats floor_of(Ints score) { return Floats(score & ~index_bits); }
KF_INLINE Floats ceiling_of(Ints score) { return Floats(score | index_bits); }

// The highest score of a centre within `square`. If that is not finite, every score passes.
KF_INLINE Ints score_limit(Floats square) {
    return square < infinity ? Ints(square) | index_bits : splat<Ints>(INT32_MAX);
}

KF_INLINE Floats as_lower_bound(Floats distance) {
    return min(max(distance, Floats{}), splat<Floats>(greatest_distance));
}

// A squared norm less its share of the rounding error. NaN marks a point that is too far out for
// the frame: no centre is ruled out for it.
KF_INLINE Floats deflate(Floats sq_norm, float share) {
    return sq_norm < greatest_sq_norm ? sq_norm * (1 - share) : splat<Floats>(__builtin_nanf(""));
}

// What a screen knows of a point beside its features. Bytes stand for step * (their integers).
enum Header { step_word, residual_word, sq_norm_word, norm_word, header_words };

// How far a new centre may be from a row to take it, and the most that it could then save.
struct FloatReach {
    Ints limit;

    template <class Screen>
    KF_INLINE void set(const Screen &screen, int v, Floats upper) {
        limit = screen.limit(v, upper);
    }
    KF_INLINE Floats fall_to(Floats cost) const { return Floats(limit) - cost; }
};

// For screens whose scores are lower bounds already. Negative ones sort first, in reverse, and
// pass any limit.
struct LowerBoundScores {
    using Reach = FloatReach;
    Floats sq_norm[most_vectors];  // deflated
    const float *headers;

    explicit LowerBoundScores(const kf_panel &panel) : headers(panel.headers) {}

    KF_INLINE void header_of(Ints score, int32_t first_slot, Floats *out) const {
        int32_t starts[lanes];
        store(starts, ((score & index_bits) + first_slot) * int32_t(header_words));
        transpose_in([&](int i) { return load<Quad<float>>(headers + starts[i]); }, out);
    }
    KF_INLINE Floats widened(Ints score, Floats width) const {
        return sqrt(max(Floats{}, ceiling_of(score)) +
                    (width + 4 * least_distance * least_distance));
    }
    KF_INLINE Floats lower(int, Ints score) const { return as_lower_bound(sqrt(floor_of(score))); }
    KF_INLINE Ints limit(int v, Floats distance) const {
        return score_limit(distance * distance * (1 + 0x1p-22f) + sq_norm[v] * 0);
    }
};

}  // namespace
