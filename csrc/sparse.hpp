// Exact distances from sparse rows to dense centres, in time that follows the rows' entries.
#pragma once

#include "kernels.h"
#include "metrics.hpp"

namespace {

template <class Real>
struct SparseRow {
    const Real *values;
    const int32_t *columns;
    int64_t count;
    double factor;

    SparseRow(const kf_rows &block, int64_t row)
        : values(static_cast<const Real *>(block.data) + block.starts[row]),
          columns(block.columns + block.starts[row]),
          count(block.ends[row] - block.starts[row]),
          factor(block.factors ? block.factors[row] : 1) {}

    KF_INLINE Real operator[](int64_t entry) const { return rounded(values[entry] * factor); }
    KF_INLINE void fetch() const {  // the hardware follows a long row once it has seen the start
        for (int64_t entry = 0; entry < min<int64_t>(count + 8, 128); entry += 16) {
            __builtin_prefetch(values + entry), __builtin_prefetch(values + entry + 8);
            __builtin_prefetch(columns + entry);
        }
    }
    KF_INLINE void scatter(Real *zeros) const {
        for (int64_t entry = 0; entry < count; ++entry) zeros[columns[entry]] = (*this)[entry];
    }
};

template <class Real>
void copy_sparse(const kf_rows *block, const int32_t *picks, int64_t count, void *out) {
    __builtin_memset(out, 0, count * block->n_features * sizeof(Real));
    for (int64_t i = 0; i < count; ++i)
        SparseRow<Real>(*block, picks[i]).scatter(static_cast<Real *>(out) + i * block->n_features);
}

// A sum that keeps what each addition rounds off (Knuth's two-sum).
template <class V>
struct LongSum {
    V high = {}, low = {};

    KF_INLINE void add(V value) {
        const V sum = high + value, added = sum - high;
        low += (high - (sum - added)) + (value - added);
        high = sum;
    }
};

template <class Real>
void measure_norm(const void *point, int64_t d, kf_norm *out) {
    constexpr int n = lanes_of<double>;
    const Real *values = static_cast<const Real *>(point);
    LongSum<Vec<double>> strands[2];
    decltype(Vec<double>{} != 0) nonzero = {};
    int64_t j = 0;
    for (; j + 2 * n <= d; j += 2 * n) {
        __builtin_prefetch(values + j + 4096 / sizeof(Real));  // the hardware stops at each page
        KF_UNROLL for (int s = 0; s < 2; ++s) {
            const Vec<double> value = load_as<double, n>(values + j + s * n);
            strands[s].add(rounded(value * value));
            nonzero -= value != 0;
        }
    }
    LongSum<double> sum;
    out->n_nonzero = 0;
    for (; j < d; ++j)
        sum.add(rounded(double(values[j]) * values[j])), out->n_nonzero += values[j] != 0;
    for (int lane = 0; lane < n; ++lane) {
        for (const auto &strand : strands) sum.add(strand.high[lane]), sum.low += strand.low[lane];
        out->n_nonzero += nonzero[lane];
    }
    out->high = sum.high, out->low = sum.low;
}

// For a row that covers nearly all of the centre's norm, such as one with a column of timestamps.
template <class Real>
__attribute__((noinline)) double close_square(const SparseRow<Real> &row, const Real *center,
                                              int64_t stride, const kf_norm &norm,
                                              const kf_rows &block) {
    auto center_at = [&](int64_t entry) { return double(center[row.columns[entry] * stride]); };
    auto gap_at = [&](int64_t entry) { return row[entry] - center_at(entry); };
    LongSum<double> covered;
    double square = 0;
    int64_t n_covered = 0;
    for (int64_t entry = 0; entry < row.count; ++entry) {
        covered.add(rounded(center_at(entry) * center_at(entry)));
        square += gap_at(entry) * gap_at(entry);
        n_covered += center_at(entry) != 0;
    }
    if (n_covered == norm.n_nonzero) {
        if (is_safe_cost<double>(square)) return square;
        return cost_of<Euclidean>(careful_distance<Euclidean>(row.count, gap_at));
    }
    square += (norm.high - covered.high) + (norm.low - covered.low);
    if (square >= 0x1p-44 * norm.high && is_safe_cost<double>(square)) return square;

    Real *dense = static_cast<Real *>(block.scratch);
    row.scatter(dense);
    const double distance = careful_distance<Euclidean>(dense, center, stride, block.n_features);
    for (int64_t entry = 0; entry < row.count; ++entry) dense[row.columns[entry]] = 0;
    return cost_of<Euclidean>(distance);
}

// The canonical cost: differences at the row's entries, and the rest of the centre's norm.
template <class Real>
KF_INLINE double sparse_square(const SparseRow<Real> &row, const Real *center, const kf_norm &norm,
                               const kf_rows &block) {
    double gaps[2] = {}, covered[2] = {};
    auto add = [&](int64_t entry, int strand) {
        const double value = center[row.columns[entry]], gap = row[entry] - value;
        gaps[strand] += gap * gap;
        covered[strand] += value * value;
    };
    int64_t entry = 0;
    for (; entry + 2 <= row.count; entry += 2) add(entry, 0), add(entry + 1, 1);
    if (entry < row.count) add(entry, 0);
    const double square = (gaps[0] + gaps[1]) + (norm.high - (covered[0] + covered[1]));
    if (square >= 0x1p-8 * norm.high && is_safe_cost<double>(square)) return square;
    return close_square(row, center, 1, norm, block);
}

template <class Real>
void sparse_distances(const kf_rows *block, const int32_t *picks, kf_points centers,
                      const int32_t *ids, int64_t count, double *out) {
    for (int64_t i = 0; i < count; ++i) {
        const Real *center = static_cast<const Real *>(centers.data) + ids[i] * block->n_features;
        out[i] = sparse_square({*block, picks[i]}, center, centers.norms[ids[i]], *block);
    }
}

// A row's dot products with `Width` vectors of a transposed slab, whose features are `stride`
// apart.
template <class V, int Width, class Real, class Slab, class Sum>
KF_INLINE void slab_products(const SparseRow<Real> &row, double factor, const Slab *slab,
                             int64_t stride, Sum *out) {
    constexpr int n = sizeof(V) / sizeof(Sum), n_strands = Width == 1 ? 4 : Width <= 4 ? 2 : 1;
    V sums[n_strands][Width] = {};
    auto add = [&](int64_t entry, Sum value, int strand) KF_INLINE_LAMBDA {
        const Slab *feature = slab + row.columns[entry] * stride;
        KF_UNROLL for (int v = 0; v < Width; ++v)
            sums[strand][v] += value * load_as<Sum, n>(feature + v * n);
    };
    int64_t entry = 0;
    for (; entry + 4 <= row.count; entry += 4) {
        const auto values = convert<Sum, 4>(load_as<double, 4>(row.values + entry) * factor);
        KF_UNROLL for (int i = 0; i < 4; ++i)
            add(entry + i, values[i], i % n_strands);
    }
    for (; entry < row.count; ++entry) add(entry, row.values[entry] * factor, 0);
    KF_UNROLL for (int v = 0; v < Width; ++v) {
        KF_UNROLL for (int strand = 1; strand < n_strands; ++strand)
            sums[0][v] += sums[strand][v];
        store(out + v * n, sums[0][v]);
    }
}

// The same for `count` centres, from 1 to KF_SLAB_CENTERS, in whole eights.
template <class Real, class Slab, class Sum>
KF_INLINE void slab_products(const SparseRow<Real> &row, double factor, const Slab *slab,
                             int64_t stride, int64_t count, Sum *out) {
    constexpr int n = lanes_of<Sum> < 8 ? lanes_of<Sum> : 8;
    using V = Vec<Sum, n>;
    if (count <= 8) return slab_products<V, 8 / n>(row, factor, slab, stride, out);
    if (count <= 16) return slab_products<V, 16 / n>(row, factor, slab, stride, out);
    if (count <= 24) return slab_products<V, 24 / n>(row, factor, slab, stride, out);
    slab_products<V, KF_SLAB_CENTERS / n>(row, factor, slab, stride, out);
}

// Dot products in float64, and direct differences wherever those lose more than 8 bits.
template <class Real>
int sparse_transform(const kf_rows *block, int64_t n_rows, kf_points slabs, int64_t k, void *out) {
    using Doubles = Vec<double>;
    constexpr int n = lanes_of<double>;
    constexpr double most = sizeof(Real) == 4 ? 1e76 : __DBL_MAX__;
    bool finite = true;
    for (int64_t first = 0; first < k; first += KF_SLAB_CENTERS) {
        const Real *slab = static_cast<const Real *>(slabs.data) + first * block->n_features;
        const int count = min<int64_t>(KF_SLAB_CENTERS, k - first);
        double norms[KF_SLAB_CENTERS];
        for (int c = 0; c < KF_SLAB_CENTERS; ++c)
            norms[c] = slabs.norms[first + min(c, count - 1)].high;
        for (int64_t i = 0; i < n_rows; ++i) {
            const SparseRow<Real> row(*block, i);
            Real *to = static_cast<Real *>(out) + i * k + first;
            double dots[KF_SLAB_CENTERS];
            slab_products(row, row.factor, slab, KF_SLAB_CENTERS, count, dots);
            for (int start = 0; start < count; start += n) {
                const Doubles both = block->sq_lengths[i] + load<Doubles>(norms + start);
                const Doubles squares = both - 2 * load<Doubles>(dots + start);
                const auto trusted =
                    (squares >= 0x1p-8 * both) & (squares >= least_cost<double>)&(squares < most);
                const auto roots = convert<Real, n>(sqrt(squares));
                const int size = min(n, count - start);
                if (size == n) store(to + start, roots);
                KF_UNROLL for (int c = 0; c < n - 1; ++c)
                    if (size < n && c < size) to[start + c] = roots[c];
                if (all(trusted)) continue;
                for (int c = start; c < start + size; ++c) {
                    if (trusted[c - start]) continue;
                    const double square = close_square(row, slab + c, KF_SLAB_CENTERS,
                                                       slabs.norms[first + c], *block);
                    to[c] = sqrt(square);
                    finite &= to[c] < Real(infinity) && square != __DBL_MIN__;
                }
            }
        }
    }
    return finite;
}

}  // namespace
