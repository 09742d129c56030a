// Reads dense rows in the centres' type: in place, or converted a few at a time into the cache.
#pragma once

#include "kernels.h"
#include "simd.hpp"

namespace {

// Fetches scattered rows some way ahead of their use. The hardware follows a dense run by itself,
// and a long row once it has seen the start.
struct RowFetcher {
    const char *data;
    const int32_t *picks;
    int64_t row_bytes, fetched = 0, count, ahead;

    RowFetcher(const kf_rows &block, const int32_t *picks, int64_t n_picks)
        : data(static_cast<const char *>(block.data)),
          picks(picks),
          row_bytes(block.row_bytes),
          count(n_picks) {
        const int64_t span = count > 4 ? picks[count - 1] - picks[0] : 0;
        if (span == 0 || span == count - 1 || row_bytes < 32) count = 0;
        ahead = count ? 4096 / (min<int64_t>(row_bytes, 512) + 64) : 0;
    }

    KF_INLINE void reach(int64_t place) {
        for (const int64_t end = min(place + ahead, count); fetched < end; ++fetched) {
            const char *row = data + picks[fetched] * row_bytes;
            if (row_bytes > 128) prefetch(row + 128, min<int64_t>(row_bytes, 512) - 128);
            __builtin_prefetch(row);
            __builtin_prefetch(row + min<int64_t>(row_bytes - 1, 64));
            __builtin_prefetch(row + min<int64_t>(row_bytes - 1, 127));
        }
    }
};

// Whether Real holds a row's factor with all its digits.
template <class Real>
KF_INLINE bool fits(double factor) {
    return sizeof(Real) == 8 || ((1e-37 < factor) & (factor < 1e37));
}

template <class Real, class Stored>
KF_INLINE void convert_values(const Stored *__restrict from, int64_t count, Real factor,
                              Real *__restrict out) {
#if defined(__AVX2__)
    if constexpr (sizeof(Stored) < 4) {
        constexpr int n = 32 / sizeof(Real);
        for (int64_t j = 0; count >= 8; j += 8) {
            const int64_t at = min(j, count - 8);  // the last eight overlap those before
            const auto values = load_eight(from + at);
            store(out + at, convert<Real, n>(part_of<float, 0>(values, UpTo<n>{})) * factor);
            if constexpr (n == 4)
                store(out + at + 4, convert<Real, 4>(quad_of(values, 1)) * factor);
            if (at == count - 8) return;
        }
    }
#endif
    for (int64_t j = 0; j < count; ++j) out[j] = Real(from[j]) * factor;
}

template <class Real, class Stored>
void convert_rows(const kf_rows &block, const int32_t *picks, int64_t count, Real *out) {
    const int64_t d = block.n_features;
    auto row_at = [&](int64_t i) {
        return reinterpret_cast<const Stored *>(static_cast<const char *>(block.data) +
                                                picks[i] * block.row_bytes);
    };
    bool is_one_run = !block.factors && count && block.row_bytes == d * int64_t(sizeof(Stored));
    for (int64_t i = 1; i < count && is_one_run; ++i) is_one_run = picks[i] == picks[i - 1] + 1;
    if (is_one_run) return convert_values(row_at(0), count * d, Real(1), out);
    RowFetcher fetcher(block, picks, count > KF_MAX_LANES ? count : 0);
    for (int64_t i = 0; i < count; ++i, out += d) {
        fetcher.reach(i + 1);
        const double factor = block.factors ? block.factors[picks[i]] : 1;
        if (fits<Real>(factor))
            convert_values(row_at(i), d, Real(factor), out);
        else
            for (int64_t j = 0; j < d; ++j) out[j] = Real(row_at(i)[j]) * factor;
    }
}

template <class Real>
__attribute__((noinline)) void copy_dense(const kf_rows *block, const int32_t *picks, int64_t count,
                                          void *given) {
    Real *out = static_cast<Real *>(given);
    switch (block->storage) {
        case KF_AS_CENTERS:
            return convert_rows<Real, Real>(*block, picks, count, out);
        case KF_FLOAT32:
            return convert_rows<Real, float>(*block, picks, count, out);
        case KF_FLOAT16:
            return convert_rows<Real, Half>(*block, picks, count, out);
        case KF_UINT8:
            return convert_rows<Real, uint8_t>(*block, picks, count, out);
        case KF_INT8:
            return convert_rows<Real, int8_t>(*block, picks, count, out);
    }
}

// N picked rows, which stay readable until the next are read. `d` is the block's width, which the
// caller may know at compile time.
template <class Real, int N>
struct RowReader {
    const Real *rows[N];
    Real factors[N];
    bool is_scaled;  // whether the factors are still to be applied

    KF_INLINE void read(const kf_rows &block, int64_t d, const int32_t *picks) {
        bool in_place = block.storage == KF_AS_CENTERS;
        if ((is_scaled = block.factors)) {
            KF_UNROLL for (int i = 0; i < N; ++i)
                factors[i] = block.factors[picks[i]];
            KF_UNROLL for (int i = 0; i < N; ++i)
                in_place &= fits<Real>(block.factors[picks[i]]);
        }
        if (__builtin_expect(in_place, 1)) {
            point_at(block, d, picks);
        } else {
            copy(block, d, picks);
        }
    }

    KF_INLINE void point_at(const kf_rows &block, int64_t d, const int32_t *picks) {
        KF_UNROLL for (int i = 0; i < N; ++i)
            rows[i] = static_cast<const Real *>(block.data) + picks[i] * d;
    }

    // For rows that are known to need no conversion and no factors.
    KF_INLINE void read_in_place(const kf_rows &block, int64_t d, const int32_t *picks) {
        point_at(block, d, picks);
        is_scaled = false;
    }

    KF_INLINE void copy(const kf_rows &block, int64_t d, const int32_t *picks) {
        copy_dense<Real>(&block, picks, N, block.scratch);
        KF_UNROLL for (int i = 0; i < N; ++i)
            rows[i] = static_cast<const Real *>(block.scratch) + i * d;
        is_scaled = false;
    }

    // As `read`, but with the factors applied.
    KF_INLINE void read_whole(const kf_rows &block, int64_t d, const int32_t *picks) {
        block.factors ? copy(block, d, picks) : read(block, d, picks);
    }

    // `Width` values of row i from feature j on, or only `count` of them and then zeros.
    template <int Width, class... Count>
    KF_INLINE Vec<Real, Width> values(int i, int64_t j, Count... count) const {
        const auto stored = load_as<Real, Width>(rows[i] + j, count...);
        return is_scaled ? rounded(stored * factors[i]) : stored;
    }
};

}  // namespace
