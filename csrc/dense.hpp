// Exact work on dense rows: the canonical distance, all distances, and the cluster sums.
// Rows have type Row; centres and arithmetic have type Real, which is at least as wide.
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

    RowFetcher(const void *rows, int64_t row_bytes, const int32_t *picks, int64_t n_picks)
        : data(static_cast<const char *>(rows)),
          picks(picks),
          row_bytes(row_bytes),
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

// Outside this range a sum of squares has overflowed, or has lost digits to underflow.
template <class Real>
constexpr Real least_square = sizeof(Real) == 4 ? 1e-28 : 1e-290;
template <class Real, class V>
KF_INLINE auto is_safe_square(V value) {
    return (value >= least_square<Real>)&(value < Real(infinity));
}

// The distance in float64 with every gap scaled by the largest, so that no square leaves the
// range. The centre's values are `stride` apart.
template <class Row, class Real>
double careful_distance(const Row *row, const Real *center, int64_t stride, int64_t n_features) {
    auto gap = [&](int64_t j) { return __builtin_fabs(double(row[j]) - center[j * stride]); };
    double largest = 0, sum = 0;
    for (int64_t j = 0; j < n_features; ++j) {
        if (gap(j) != gap(j)) return gap(j);
        largest = max(gap(j), largest);
    }
    if (largest == 0) return 0;
    for (int64_t j = 0; j < n_features; ++j) sum += (gap(j) / largest) * (gap(j) / largest);
    return largest * __builtin_sqrt(sum);
}

// The canonical distance of four pairs: lane l sums features l, l + N, ... and a fixed tree adds
// the lanes. No pair sees another, so a row gets the same value alone or in a batch.
template <class Row, class Real, int N>
KF_INLINE Quad<Real> four_distances(const Row *(&rows)[4], const Real *(&centers)[4], int64_t d) {
    Vec<Real, N> sums[4] = {};
    int64_t j = 0;
    for (; j + N <= d; j += N) {
        KF_UNROLL for (int p = 0; p < 4; ++p) {
            auto gap = load_as<Real, N>(rows[p] + j) - load_as<Real, N>(centers[p] + j);
            sums[p] += gap * gap;
        }
    }
    if (j < d) {
        KF_UNROLL for (int p = 0; p < 4; ++p) {
            auto gap =
                load_as<Real, N>(rows[p] + j, d - j) - load_as<Real, N>(centers[p] + j, d - j);
            sums[p] += gap * gap;
        }
    }
    Quad<Real> quads[4];
    KF_UNROLL for (int p = 0; p < 4; ++p)
        quads[p] = fold<Real, N>(sums[p]);
    transpose_quads(quads);
    return (quads[0] + quads[1]) + (quads[2] + quads[3]);
}

template <class Row, class Real, int N>
void distances_by(const kf_rows *block, const int32_t *picks, const void *all_centers,
                  const int32_t *ids, int64_t count, double *out) {
    const int64_t d = block->n_features;
    const Row *data = static_cast<const Row *>(block->data);
    const Real *points = static_cast<const Real *>(all_centers);
    RowFetcher fetcher(data, d * sizeof(Row), picks, count);
    auto squares_from = [&](auto pair_of) __attribute__((always_inline)) {
        const Row *rows[4];
        const Real *centers[4];
        KF_UNROLL for (int p = 0; p < 4; ++p) {
            rows[p] = data + picks[pair_of(p)] * d;
            centers[p] = points + ids[pair_of(p)] * d;
        }
        return four_distances<Row, Real, N>(rows, centers, d);
    };
    auto safe = is_safe_square<Real>(splat<Quad<Real>>(Real(1)));
    int64_t i = 0;
    for (; i + 4 <= count; i += 4) {
        fetcher.reach(i + 4);
        Quad<Real> squares = squares_from([&](int p) { return i + p; });
        safe &= is_safe_square<Real>(squares);
        store(out + i, convert<double, 4>(squares));
    }
    if (i < count) {
        Quad<Real> squares = squares_from([&](int p) { return min(i + p, count - 1); });
        safe &= is_safe_square<Real>(squares);
        for (int p = 0; i + p < count; ++p) out[i + p] = squares[p];
    }
    if (all(safe)) return;
    for (i = 0; i < count; ++i) {
        if (is_safe_square<Real>(Real(out[i]))) continue;
        // Zero is kept for equal points, so that callers can tell an underflow.
        double distance = careful_distance(data + picks[i] * d, points + ids[i] * d, 1, d);
        out[i] = distance == 0 ? 0 : max(__DBL_MIN__, distance * distance);
    }
}

template <class Row, class Real>
void distances(const kf_rows *block, const int32_t *picks, const void *centers, const int32_t *ids,
               int64_t count, double *out) {
    constexpr int wide = lanes_of<Real> < 4 ? 4 : lanes_of<Real>;
    auto by = block->n_features <= 4 ? distances_by<Row, Real, 4> : distances_by<Row, Real, wide>;
    by(block, picks, centers, ids, count, out);
}

// Four rows against `Width` vectors of centres, with the centres in the lanes as in the output.
template <class Row, class Real, int Width>
bool transform_strip(const Row *data, int64_t n_rows, int64_t d, const Real *columns,
                     int64_t column_stride, int64_t n_left, Real *out, int64_t out_stride) {
    constexpr int n = lanes_of<Real>;
    bool finite = true;
    for (int64_t first = 0; first < n_rows; first += 4) {
        int64_t at[4];
        KF_UNROLL for (int r = 0; r < 4; ++r)
            at[r] = min(first + r, n_rows - 1);
        Vec<Real> sums[4][Width] = {};
        for (int64_t j = 0; j < d; ++j) {
            KF_UNROLL for (int r = 0; r < 4; ++r) {
                KF_UNROLL for (int v = 0; v < Width; ++v) {
                    auto gap = Real(data[at[r] * d + j]) -
                               load<Vec<Real>>(columns + j * column_stride + v * n);
                    sums[r][v] += gap * gap;
                }
            }
        }
        KF_UNROLL for (int r = 0; r < 4; ++r) {
            KF_UNROLL for (int v = 0; v < Width; ++v) {
                Real *to = out + at[r] * out_stride + v * n;
                int count = min<int64_t>(n, n_left - v * n);
                store_first(to, sqrt(sums[r][v]), count);
                if (all(is_safe_square<Real>(sums[r][v]))) continue;
                for (int c = 0; c < count; ++c) {
                    if (is_safe_square<Real>(to[c] * to[c])) continue;
                    to[c] =
                        careful_distance(data + at[r] * d, columns + v * n + c, column_stride, d);
                    finite &= to[c] < Real(infinity);
                }
            }
        }
    }
    return finite;
}

template <class Row, class Real>
int transform(const kf_rows *block, int64_t n_rows, const void *columns, int64_t k, void *out) {
    constexpr int n = lanes_of<Real>;
    const int64_t d = block->n_features;
    bool finite = true;
    for (int64_t first = 0; first < k; first += 2 * n) {
        auto strip = k - first > n ? transform_strip<Row, Real, 2> : transform_strip<Row, Real, 1>;
        auto slab =
            static_cast<const Real *>(columns) + first / KF_SLAB_CENTERS * KF_SLAB_CENTERS * d;
        finite &=
            strip(static_cast<const Row *>(block->data), n_rows, d, slab + first % KF_SLAB_CENTERS,
                  KF_SLAB_CENTERS, k - first, static_cast<Real *>(out) + first, k);
    }
    return finite;
}

template <class Row, bool Entering>
KF_INLINE void tally_row(const Row *row, int64_t d, double weight, int32_t label,
                         const kf_sums &sums) {
    using Doubles = Quad<double>;
    const double *anchor = sums.anchors + label * sums.width;
    double *tally = sums.tallies + label * (sums.width + 8), *offsets = tally + 8;
    Doubles squares = {}, more_squares = {};
    auto add = [&](int64_t j, Doubles values, Doubles &total) {
        Doubles offset = values - load<Doubles>(anchor + j);
        store(offsets + j, load<Doubles>(offsets + j) + offset * (Entering ? weight : -weight));
        total += offset * offset;
    };
    int64_t j = 0;
    for (; j + 8 <= d; j += 8) {
        add(j, load_as<double, 4>(row + j), squares);
        add(j + 4, load_as<double, 4>(row + j + 4), more_squares);
    }
    for (; j < d; j += 4) add(j, load_as<double, 4>(row + j, min<int64_t>(d - j, 4)), squares);
    squares += more_squares;
    double square = (squares[0] + squares[2]) + (squares[1] + squares[3]);
    double *flow = Entering ? tally : tally + 4;
    store(flow, load<Doubles>(flow) + Doubles{weight * square, weight, weight > 0 ? 1.0 : 0.0, 1});
}

template <class Row>
int64_t move_rows(const kf_rows *block, int64_t n_rows, const kf_sums *given) {
    constexpr int batch = 4096;
    const kf_sums sums = *given;
    const int64_t d = block->n_features;
    int64_t n_moved = 0;
    for (int64_t first = 0; first < n_rows; first += batch) {
        const int32_t *labels = sums.labels + first;
        int32_t *summed = sums.summed_labels + first;
        int32_t moved[batch + lanes];
        int count = 0, size = min<int64_t>(batch, n_rows - first), i = 0;
        for (; i + lanes <= size; i += lanes)
            count += compress(moved + count, lane_numbers() + i,
                              bits(load<Ints>(labels + i) != load<Ints>(summed + i)));
        for (; i < size; ++i)
            if (labels[i] != summed[i]) moved[count++] = i;

        const Row *data = static_cast<const Row *>(block->data) + first * d;
        RowFetcher fetcher(data, d * sizeof(Row), moved, count);
        for (int m = 0; m < count; ++m) {
            fetcher.reach(m + 1);
            int row = moved[m];
            double weight = sums.weights ? sums.weights[first + row] : 1;
            if (summed[row] >= 0)
                tally_row<Row, false>(data + row * d, d, weight, summed[row], sums);
            tally_row<Row, true>(data + row * d, d, weight, labels[row], sums);
            summed[row] = labels[row];
        }
        n_moved += count;
    }
    return n_moved;
}

}  // namespace
