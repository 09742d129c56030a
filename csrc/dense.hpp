// Exact distances of dense rows. Centres and arithmetic have type Real.
#pragma once

#include "metrics.hpp"
#include "reader.hpp"

namespace {

// The canonical cost of four pairs: lane l sums features l, l + N, ... and a fixed tree adds the
// lanes. No pair sees another, so a row gets the same value alone or in a batch.
// `center_of(c, p)` is the c-th centre to measure row p against.
template <class Metric, class Real, int N, int Centers, class CenterOf>
KF_INLINE void four_costs(const RowReader<Real, 4> &reader, CenterOf center_of, int64_t d,
                          Quad<Real> (&out)[Centers]) {
    Vec<Real, N> sums[Centers][4] = {};
    auto add = [&](int64_t j, auto... count) KF_INLINE_LAMBDA {
        for_each<4, Centers>([&](int p, int c) KF_INLINE_LAMBDA {
            sums[c][p] =
                Metric::add_term(sums[c][p], reader.template values<N>(p, j, count...) -
                                                 load_as<Real, N>(center_of(c, p) + j, count...));
        });
    };
    auto add_all = [&]() KF_INLINE_LAMBDA {
        int64_t j = 0;
        for (; j + N <= d; j += N) add(j);
        if (j < d) add(j, int(d - j));
    };
    reader.is_scaled ? add_all() : add_all();  // so that each is compiled knowing which
    KF_UNROLL for (int c = 0; c < Centers; ++c) {
        Quad<Real> quads[4];
        KF_UNROLL for (int p = 0; p < 4; ++p)
            quads[p] = fold<Real, N>(sums[c][p]);
        out[c] = sum_each(quads);
    }
}

template <class Real>
constexpr int wide_lanes = lanes_of<Real> < 4 ? 4 : lanes_of<Real>;

template <class Metric, class Real, int N>
void distances_by(const kf_rows *given, const int32_t *picks, const Real *points,
                  const int32_t *ids, int64_t count, double *out) {
    const kf_rows block = *given;
    const int64_t d = block.n_features;
    RowFetcher fetcher(block, picks, count);
    auto costs_of = [&](const int32_t *rows, const int32_t *of) KF_INLINE_LAMBDA {
        RowReader<Real, 4> reader;
        Quad<Real> costs[1];
        reader.read(block, d, rows);
        const Real *centers[4] = {points + of[0] * d, points + of[1] * d, points + of[2] * d,
                                  points + of[3] * d};
        four_costs<Metric, Real, N>(reader, [&](int, int p) { return centers[p]; }, d, costs);
        return costs[0];
    };
    auto safe = is_safe_cost<Real>(splat<Quad<Real>>(Real(1)));
    int64_t i = 0;
    for (; i + 4 <= count; i += 4) {
        fetcher.reach(i + 4);
        Quad<Real> costs = costs_of(picks + i, ids + i);
        safe &= is_safe_cost<Real>(costs);
        store(out + i, convert<double, 4>(costs));
    }
    if (i < count) {
        int32_t last_picks[4], last_ids[4];
        for (int p = 0; p < 4; ++p)
            last_picks[p] = picks[min(i + p, count - 1)], last_ids[p] = ids[min(i + p, count - 1)];
        Quad<Real> costs = costs_of(last_picks, last_ids);
        safe &= is_safe_cost<Real>(costs);
        for (int p = 0; i + p < count; ++p) out[i + p] = costs[p];
    }
    if (all(safe)) return;
    for (i = 0; i < count; ++i) {
        if (is_safe_cost<Real>(Real(out[i]))) continue;
        RowReader<Real, 1> reader;
        reader.read_whole(block, d, picks + i);
        out[i] =
            cost_of<Metric>(careful_distance<Metric>(reader.rows[0], points + ids[i] * d, 1, d));
    }
}

template <class Metric, class Real>
void dense_distances(const kf_rows *block, const int32_t *picks, kf_points centers,
                     const int32_t *ids, int64_t count, double *out) {
    auto by = block->n_features <= 4 ? distances_by<Metric, Real, 4>
                                     : distances_by<Metric, Real, wide_lanes<Real>>;
    by(block, picks, static_cast<const Real *>(centers.data), ids, count, out);
}

// Four rows against `Width` vectors of centres, with the centres in the lanes as in the output.
template <class Metric, class Real, int Width>
bool transform_strip(const kf_rows &given, int64_t n_rows, const Real *columns, int64_t n_left,
                     Real *out, int64_t out_stride) {
    constexpr int n = lanes_of<Real>;
    const kf_rows block = given;
    const int64_t d = block.n_features;
    bool finite = true;
    for (int64_t first = 0; first < n_rows; first += 4) {
        int32_t at[4];
        RowReader<Real, 4> reader;
        const auto &rows = reader.rows;
        KF_UNROLL for (int r = 0; r < 4; ++r)
            at[r] = min(first + r, n_rows - 1);
        reader.read_whole(block, d, at);
        Vec<Real> sums[4][Width] = {};
        for (int64_t j = 0; j < d; ++j) {
            for_each<4, Width>([&](int r, int v) {
                sums[r][v] += Metric::term(rows[r][j] -
                                           load<Vec<Real>>(columns + j * KF_SLAB_CENTERS + v * n));
            });
        }
        for_each<4, Width>([&](int r, int v) KF_INLINE_LAMBDA {
            Real *to = out + at[r] * out_stride + v * n;
            int count = min<int64_t>(n, n_left - v * n);
            store_first(to, Metric::root(sums[r][v]), count);
            if (all(is_safe_cost<Real>(sums[r][v]))) return;
            for (int c = 0; c < count; ++c) {
                if (is_safe_cost<Real>(Metric::term(to[c]))) continue;
                to[c] = careful_distance<Metric>(rows[r], columns + v * n + c, KF_SLAB_CENTERS, d);
                finite &= to[c] < Real(infinity);
            }
        });
    }
    return finite;
}

template <class Metric, class Real>
int dense_transform(const kf_rows *block, int64_t n_rows, kf_points slabs, int64_t k, void *out) {
    constexpr int n = lanes_of<Real>;
    bool finite = true;
    for (int64_t first = 0; first < k; first += 2 * n) {
        auto strip =
            k - first > n ? transform_strip<Metric, Real, 2> : transform_strip<Metric, Real, 1>;
        const int64_t lane = first % KF_SLAB_CENTERS;
        auto slab = static_cast<const Real *>(slabs.data) + (first - lane) * block->n_features;
        finite &=
            strip(*block, n_rows, slab + lane, k - first, static_cast<Real *>(out) + first, k);
    }
    return finite;
}

}  // namespace
