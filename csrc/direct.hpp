// Labels rows by the canonical cost of every pair. With few centres or few features, that is
// quicker than a screen.
#pragma once

#include "dense.hpp"

namespace {

template <class Real>
struct Labeller {
    const Real *centers;
    int64_t d;
    int32_t *labels;
    double *costs;
    int32_t *unsettled;
    int32_t n_unsettled = 0;

    // Writes the results of `count` rows from `first` on. `row_at(p)` may be NULL.
    template <int N, class Mask, class RowAt>
    KF_INLINE void write(int32_t first, int count, Vec<Real, N> least, Mask nearest, RowAt row_at) {
        const Mask safe = is_safe_cost<Real>(least);
        if (__builtin_expect(count == N, 1)) {
            store(labels + first, __builtin_convertvector(nearest, Vec<int32_t, N>));
            if (costs) store_as_doubles<Real, N>(costs + first, least);
            if (__builtin_expect(all(safe), 1)) return;
        }
        for (int p = 0; p < count; ++p) {
            labels[first + p] = nearest[p];
            if (costs) costs[first + p] = least[p];
            if (safe[p]) continue;
            // A cost of 0 may have underflowed, unless the row is a copy of its centre.
            const Real *row = row_at(p), *center = centers + nearest[p] * d;
            int64_t j = 0;
            while (row && j < d && row[j] == center[j]) ++j;
            if (j < d) unsettled[n_unsettled++] = first + p;
        }
    }
};

template <class Metric, class Real, int N>
void label_wide_rows(const kf_rows &given, int32_t n_rows, int32_t k, Labeller<Real> &out) {
    using Mask = decltype(Quad<Real>{} < 0);
    const kf_rows block = given;
    const Real *points = out.centers;
    const int64_t d = block.n_features;
    // The hardware follows long rows by itself.
    const int64_t ahead = max<int64_t>(4 * block.row_bytes, 2048),
                  share = block.row_bytes > 4096 ? 0 : 4 * block.row_bytes / k + 1;
    for (int32_t first = 0; first < n_rows; first += 4) {
        const int count = min(n_rows - first, 4);
        const int32_t picks[4] = {first, first + (count > 1), first + min(count - 1, 2),
                                  first + count - 1};
        const char *next = static_cast<const char *>(block.data) + first * block.row_bytes + ahead;
        RowReader<Real, 4> reader;
        reader.read(block, d, picks);
        Quad<Real> least = splat<Quad<Real>>(Real(infinity)), total = {};
        Mask nearest = {}, index = {};
        auto measure = [&](const Real *center, auto size) KF_INLINE_LAMBDA {
            constexpr int n_centers = size;
            Quad<Real> costs[n_centers];
            KF_KEEP_LOOP for (const char *end = next + size * share; next < end; next += 64)
                __builtin_prefetch(next);
            four_costs<Metric, Real, N>(
                reader, [&](int c, int) { return center + c * d; }, d, costs);
            KF_UNROLL for (int c = 0; c < n_centers; ++c, index += 1) {
                nearest = costs[c] < least ? index : nearest;
                least = min(costs[c], least);
                total += costs[c];
            }
        };
        const Real *center = points;
        for (; center + d < points + k * d; center += 2 * d) measure(center, Constant<2>{});
        if (k % 2) measure(center, Constant<1>{});
        // A centre that is not finite shows in the total.
        out.template write<4>(first, count, least + total * 0, nearest, [&](int p) {
            return reader.is_scaled || !(total[p] < Real(infinity)) ? nullptr : reader.rows[p];
        });
    }
}

// One feature of each of a vector's worth of consecutive rows.
template <int Features, int Column, class Real, int... I>
KF_INLINE Vec<Real> column_of(const Real *rows, Indices<I...>) {
    using V = Vec<Real>;
    if constexpr (Features == 2)
        return shuffle<(2 * I + Column)...>(load<V>(rows), load<V>(rows + sizeof...(I)));
    return V{rows[I * Features + Column]...};
}

// The canonical cost, with a row to each lane: a vector stands for each lane of `four_costs`.
template <class Metric, class Real, int Features>
KF_INLINE Vec<Real> costs_in_lanes(const Vec<Real> (&columns)[Features], const Real *center) {
    constexpr int n = wide_lanes<Real>;
    Vec<Real> sums[n];
    KF_UNROLL for (int j = 0; j < Features; ++j) {
        const Vec<Real> gap = columns[j] - center[j];
        sums[j % n] = j < n ? rounded(Metric::term(gap)) : Metric::add_term(sums[j % n], gap);
    }
    auto add = [&](int to, int from) KF_INLINE_LAMBDA {
        if (from < min(n, Features)) sums[to % n] += sums[from % n];
    };
    add(0, 4), add(1, 5), add(2, 6), add(3, 7), add(0, 1), add(2, 3), add(0, 2);
    return sums[0];
}

template <class Metric, class Real, int... Column>
__attribute__((noinline)) void label_narrow_rows(const kf_rows &given, int32_t n_rows, int32_t k,
                                                 Labeller<Real> &out, Indices<Column...>) {
    using V = Vec<Real>;
    using Mask = decltype(V{} < 0);
    constexpr int n = lanes_of<Real>, d = sizeof...(Column);
    const kf_rows block = given;
    const Real *points = out.centers;
    Real flaws = 0;
    for (int64_t j = 0; j < k * d; ++j) flaws += points[j] * 0;
    for (int32_t first = 0; first < n_rows; first += 2 * n) {
        const int count = min(n_rows - first, 2 * n);
        const Real *rows = static_cast<const Real *>(block.data) + int64_t(first) * d;
        Real copies[2 * n * d];
        if (count < 2 * n || block.storage != KF_AS_CENTERS || block.factors) {
            int32_t picks[2 * n];
            for (int i = 0; i < 2 * n; ++i) picks[i] = first + min(i, count - 1);
            copy_dense<Real>(&block, picks, 2 * n, copies);
            rows = copies;
        }
        V columns[2][d], least[2];
        Mask nearest[2] = {}, index = {};
        KF_UNROLL for (int v = 0; v < 2; ++v) {
            ((columns[v][Column] = column_of<d, Column>(rows + v * n * d, UpTo<n>{})), ...);
            least[v] = splat<V>(Real(infinity));
        }
        for (const Real *center = points; center < points + k * d; center += d, index += 1) {
            KF_UNROLL for (int v = 0; v < 2; ++v) {
                const V cost = costs_in_lanes<Metric>(columns[v], center);
                nearest[v] = cost < least[v] ? index : nearest[v];
                least[v] = min(cost, least[v]);
            }
        }
        KF_UNROLL for (int v = 0; v < 2; ++v)
            out.template write<n>(
                first + v * n, min(count - v * n, n), least[v] + flaws, nearest[v],
                [&](int p) { return flaws == 0 ? rows + (v * n + p) * d : nullptr; });
    }
}

template <class Metric, class Real, int Features>
KF_INLINE void label_rows(const kf_rows &block, int32_t n_rows, int32_t k, Labeller<Real> &out) {
    if constexpr (Features > KF_NARROW_FEATURES)
        label_wide_rows<Metric, Real, wide_lanes<Real>>(block, n_rows, k, out);
    else if (block.n_features == Features)
        label_narrow_rows<Metric>(block, n_rows, k, out, UpTo<Features>{});
    else
        label_rows<Metric, Real, Features + 1>(block, n_rows, k, out);
}

template <class Metric, class Real>
int32_t label_directly(const kf_rows *block, int32_t n_rows, const void *centers, int32_t k,
                       int32_t *labels, double *costs, int32_t *unsettled) {
    Labeller<Real> out{static_cast<const Real *>(centers), block->n_features, labels, costs,
                       unsettled};
    label_rows<Metric, Real, 1>(*block, n_rows, k, out);
    return out.n_unsettled;
}

}  // namespace
