// The lattice screen: rows and centres rounded to 16 bits on one common step.
//
// Their squared distances are then exact integers, with no scale to apply to each pair. The
// lattice covers a ball about the origin. For a row outside it nothing is ruled out, and a centre
// outside it sends the pass to the next screen.
#pragma once

#include "tile.hpp"

#if defined(KF_BYTE_PRODUCTS)
namespace {

constexpr float lattice_radius = 32700;  // in steps

KF_INLINE int64_t lattice_words(int64_t n_features) { return (n_features + 1) / 2; }
KF_INLINE int64_t lattice_code_size(int64_t n_features) { return (n_features + 7) / 8 * 16; }

// Rounds eight features of N rows at a time.
template <class Real, int N>
struct LatticeReader : RowReader<Real, N> {
    const Real *origin;
    Real factor;

    explicit LatticeReader(const kf_rows &block)
        : origin(static_cast<const Real *>(block.origin)),
          factor(block.scale * (lattice_radius / block.radius)) {}

    template <class... Count>
    KF_INLINE Quad<float> words(int i, int64_t j, Count... count) const {
        constexpr int n = 32 / sizeof(Real);
        auto steps = [&](int64_t at, auto... some) KF_INLINE_LAMBDA {
            return (this->template values<n>(i, at, some...) - load<Vec<Real, n>>(origin + at)) *
                   factor;
        };
        if constexpr (n == 8)
            return round_to_shorts(steps(j, count...));
        else
            return round_to_shorts(steps(j, min(count, 4)...), steps(j + 4, max(count - 4, 0)...));
    }

    template <class Action>
    KF_INLINE void for_each_eight(int64_t d, Action action) const {
        auto all = [&]() KF_INLINE_LAMBDA {
            int64_t j = 0;
            for (; j + 8 <= d; j += 8) action(j);
            if (j < d) action(j, int(d - j));
        };
        this->is_scaled ? all() : all();  // so that each is compiled knowing which
    }
};

// Takes the words of a vector of rows, four at a time, and adds up their squares.
struct LatticeTile {
    // The sum starts here so that the greatest short, which may have been clipped, reaches 2^30.
    static constexpr uint32_t margin = 1 << 17;
    Floats *out;
    int stride;
    Words sum = splat<Words>(margin), seen = {};

    template <class WordsOf>
    KF_INLINE void add(WordsOf words_of) {
        Floats words[4];
        transpose_in(words_of, words);
        KF_UNROLL for (int i = 0; i < 4; ++i, out += stride) {
            *out = words[i];
            seen |= sum += Words(add_short_products(Ints{}, Ints(words[i]), Ints(words[i])));
        }
    }

    template <class Real>
    KF_INLINE void add_rows(const kf_rows &block, LatticeReader<Real, lanes> reader,
                            const Lanes &picked) {
        reader.read(block, block.n_features, picked.rows);
        reader.for_each_eight(block.n_features, [&](int64_t j, auto... count) KF_INLINE_LAMBDA {
            add([&](int i) KF_INLINE_LAMBDA { return reader.words(i, j, count...); });
        });
    }

    KF_INLINE Ints is_inside() const { return seen >> 30 == 0; }
    KF_INLINE Ints half_sq_norm() const { return Ints((sum - margin) >> 1) & is_inside(); }
};

template <class Real>
void encode_on_lattice(const kf_rows &given, const int32_t *picks, int32_t count, uint8_t *out) {
    const kf_rows block = given;
    const int64_t d = block.n_features;
    LatticeReader<Real, 1> reader(block);
    for (int32_t i = 0; i < count; ++i) {
        uint8_t *code = out + picks[i] * lattice_code_size(d);
        reader.read(block, d, picks + i);
        reader.for_each_eight(d, [&](int64_t j, auto... count) KF_INLINE_LAMBDA {
            store(code + 2 * j, reader.words(0, j, count...));
        });
    }
}

// A centre is half its squared norm and then its words, negated. Returns whether all are inside.
template <class Real>
bool pack_on_lattice(const kf_rows &centers, const Lanes &picked, Floats *code) {
    LatticeReader<Real, lanes> reader(centers);
    LatticeTile tile{code + 1, 1};
    reader.factor = -reader.factor;
    tile.add_rows(centers, reader, picked);
    code[0] = Floats(tile.half_sq_norm());
    return all(tile.is_inside());
}

// A score is half the squared distance in steps, less the row's own share of it.
template <class Real>
struct LatticeScreen : CodedRows {
    LatticeReader<Real, lanes> reader;
    const float *centers;
    Floats *tiles;
    int64_t n_words;
    float unit;      // a distance is this times the root of half its square in steps
    float relative;  // float32's rounding, here and in the canonical distance
    float rounding;  // how far the lattice can move a distance
    Floats slack[most_vectors];
    Ints half_sq_norm[most_vectors];

    LatticeScreen(const kf_scan &scan, const kf_panel &panel)
        : CodedRows{scan.rows, scan.codes, lattice_code_size(scan.rows.n_features)},
          reader(block),
          centers(panel.packed),
          tiles(static_cast<Floats *>(scan.tile)),
          n_words(lattice_words(block.n_features)),
          unit(1.41421356f * block.radius / lattice_radius),
          relative((block.n_features + 32) * 0x1p-23f),
          rounding(1.02f * __builtin_sqrtf(block.n_features) * block.radius / lattice_radius) {}

    KF_INLINE int64_t center_words() const { return 1 + n_words; }
    KF_INLINE int64_t n_steps() const { return n_words - 1; }
    KF_INLINE int vectors_at_most() const {
        return min<int64_t>(KF_TILE_VECTORS / code_size * 2, most_vectors);
    }
    KF_INLINE Floats *tile_of(int v) const { return paired_tile(tiles, v, code_size >> 2); }
    KF_INLINE void finish_rows(int) {}

    KF_INLINE void load_rows(int v, const Lanes &picked) {
        LatticeTile tile{tile_of(v), 2};
        if (codes) {
            const uint8_t *rows[lanes];
            point_at_codes(picked, rows);
            for (int64_t at = 0; at < code_size; at += 16)
                tile.add([&](int i) { return load<Quad<float>>(rows[i] + at); });
        } else {
            tile.add_rows(block, reader, picked);
        }
        half_sq_norm[v] = tile.half_sq_norm();
        slack[v] = tile.is_inside() ? splat<Floats>(rounding) : splat<Floats>(infinity);
    }

    template <int Vectors, int Centers>
    KF_INLINE void squares(int vector, const float *quad, Trickle &trickle,
                           Floats (&out)[Centers][Vectors]) const {
        const Floats *column = tile_of(vector);
        Ints sums[Centers][Vectors];
        auto word = [&](int64_t at) { return splat<Ints>(load<int32_t>(quad + at)); };
        for_each<Centers, Vectors>([&](int c, int v) {
            sums[c][v] = add_short_products(word(c), Ints(column[v]), word(4 + c));
        });
        for (const float *end = quad + 4 * n_words; (quad += 4) < end;) {
            column += 2;
            trickle.step();
            for_each<Centers, Vectors>([&](int c, int v) {
                sums[c][v] = add_short_products(sums[c][v], Ints(column[v]), word(4 + c));
            });
        }
        for_each<Centers, Vectors>([&](int c, int v) { out[c][v] = Floats(sums[c][v]); });
    }

    KF_INLINE Floats root(int v, Ints score) const {
        constexpr int32_t greatest = 3 << 29;
        const Words half = Words(min(score, splat<Ints>(greatest))) + Words(half_sq_norm[v]);
        return sqrt(convert<float, lanes>(max(Ints(half), Ints{})));
    }
    KF_INLINE Floats lower(int v, Ints score) const {
        return max(root(v, score & ~index_bits) * (unit * (1 - relative)) - slack[v], Floats{});
    }
    KF_INLINE Floats upper(int v, Ints score, int32_t) const {
        return root(v, Ints(Words(score | index_bits) + 1)) * (unit * (1 + relative)) + slack[v];
    }
    KF_INLINE Ints limit(int v, Floats distance) const {
        const Floats reach = (distance + slack[v]) * ((1 + relative) / unit);
        const Floats half = min(reach * reach, splat<Floats>(2.1e9f));
        const Ints highest = (convert<int32_t, lanes>(half) - half_sq_norm[v]) | index_bits;
        return half < 2.1e9f ? highest : splat<Ints>(INT32_MAX);
    }

    struct Reach {
        Ints limit;
        Floats per_score, least;

        KF_INLINE void set(const LatticeScreen &screen, int v, Floats upper) {
            limit = screen.limit(v, upper);
            const float square = screen.unit * screen.unit;
            per_score = limit == INT32_MAX ? Floats{} : splat<Floats>(square);
            least = limit == INT32_MAX ? upper * upper
                                       : splat<Floats>(screen.rounding * screen.rounding + square);
        }
        KF_INLINE Floats fall_to(Floats cost) const {
            return convert<float, lanes>(Ints(Words(limit) - Words(cost))) * per_score + least;
        }
    };
};

}  // namespace
#endif
