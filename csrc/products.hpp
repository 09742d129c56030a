// All Euclidean distances of wide rows, from |x|^2 + |c|^2 - 2 x.c about an origin near the data.
//
// That takes half the operations of differences. Its error follows |x|^2 + |c|^2, so a pair whose
// squared distance is under an eighth of that is measured again, directly.
#pragma once

#include "dense.hpp"

namespace {

constexpr int product_rows = 6;  // with two vectors of centres, as many sums as registers allow

// Writes the row less the origin, and returns its squared length.
template <class Real>
KF_INLINE Real shift_row(const Real *row, const Real *origin, int64_t d, Real *out) {
    constexpr int n = lanes_of<Real>;
    Vec<Real> squares[4] = {};
    auto shift = [&](int64_t j, Vec<Real> &sum) KF_INLINE_LAMBDA {
        const auto gap = load<Vec<Real>>(row + j) - load<Vec<Real>>(origin + j);
        store(out + j, gap);
        sum += gap * gap;
    };
    int64_t j = 0;
    for (; j + 4 * n <= d; j += 4 * n) {
        KF_UNROLL for (int v = 0; v < 4; ++v)
            shift(j + v * n, squares[v]);
    }
    for (; j + n <= d; j += n) shift(j, squares[0]);
    squares[0] = (squares[0] + squares[1]) + (squares[2] + squares[3]);
    Real square = 0;
    for (; j < d; ++j) square += Euclidean::term(out[j] = row[j] - origin[j]);
    for (int lane = 0; lane < n; ++lane) square += squares[0][lane];
    return square;
}

// Fetches `step` bytes from `next` on with each feature. In one burst they would stall the sums.
template <class Real>
__attribute__((noinline)) void dot_products(const Real *rows, int64_t d, const Real *columns,
                                            const char *next, int64_t step,
                                            Vec<Real> (&out)[product_rows][2]) {
    Vec<Real> sums[product_rows][2] = {};
    for (int64_t j = 0; j < d; ++j, columns += 2 * lanes_of<Real>, next += step) {
        __builtin_prefetch(next);
        for_each<product_rows, 2>([&](int r, int v) {
            sums[r][v] += rows[r * d + j] * load<Vec<Real>>(columns + v * lanes_of<Real>);
        });
    }
    for_each<product_rows, 2>([&](int r, int v) { out[r][v] = sums[r][v]; });
}

template <class Real>
int transform_by_products(const kf_rows *block, int64_t n_rows, const void *slabs,
                          kf_points centers, int64_t k, void *scratch, void *given_out) {
    constexpr int n = lanes_of<Real>;
    const int64_t d = block->n_features;
    Real *rows = static_cast<Real *>(scratch), *out = static_cast<Real *>(given_out);
    const int64_t share = product_rows * block->row_bytes / ((k + 2 * n - 1) / (2 * n));
    const int64_t step = (share + d - 1) / d;
    bool finite = true;
    for (int32_t start = 0; start < n_rows; start += KF_PRODUCT_ROWS) {
        const int count = min<int64_t>(KF_PRODUCT_ROWS, n_rows - start);
        int32_t picks[KF_PRODUCT_ROWS];
        Real sq_lengths[KF_PRODUCT_ROWS];
        for (int r = 0; r < count || r % product_rows; ++r) {
            picks[r] = start + min(r, count - 1);
            RowReader<Real, 1> reader;
            reader.read_whole(*block, d, picks + r);
            sq_lengths[r] = shift_row(reader.rows[0], static_cast<const Real *>(block->origin), d,
                                      rows + r * d);
        }
        // The next rows are fetched a little with each tile.
        const char *next =
            static_cast<const char *>(block->data) + (start + count) * block->row_bytes;
        for (int64_t first = 0; first < k; first += 2 * n) {
            const Real *columns = static_cast<const Real *>(slabs) + first * (d + 1);
            int32_t close_rows[KF_PRODUCT_ROWS * 2 * n], close_ids[KF_PRODUCT_ROWS * 2 * n];
            int n_close = 0;
            for (int top = 0; top < count; top += product_rows) {
                Vec<Real> dots[product_rows][2];
                dot_products(rows + top * d, d, columns, next, step, dots);
                next += share;
                for_each<product_rows, 2>([&](int r, int v) KF_INLINE_LAMBDA {
                    const int size = min<int64_t>(n, k - first - v * n);
                    if (top + r >= count || size <= 0) return;
                    const auto both =
                        sq_lengths[top + r] + load<Vec<Real>>(columns + (2 * d + v) * n);
                    const auto squares = both - 2 * dots[r][v];
                    const auto trusted = (8 * squares >= both) & is_safe_cost<Real>(squares);
                    store_first(out + picks[top + r] * k + first + v * n, sqrt(squares), size);
                    if (all(trusted)) return;
                    for (int c = 0; c < size; ++c) {
                        close_rows[n_close] = picks[top + r],
                        close_ids[n_close] = first + v * n + c;
                        n_close += !trusted[c];
                    }
                });
            }
            if (!n_close) continue;
            double squares[KF_PRODUCT_ROWS * 2 * n];
            dense_distances<Euclidean, Real>(block, close_rows, centers, close_ids, n_close,
                                             squares);
            for (int i = 0; i < n_close; ++i) {
                Real &distance = out[close_rows[i] * k + close_ids[i]] = sqrt(squares[i]);
                if (!is_safe_cost<double>(squares[i]) && squares[i] != 0) {
                    RowReader<Real, 1> reader;
                    reader.read_whole(*block, d, close_rows + i);
                    distance = careful_distance<Euclidean>(
                        reader.rows[0], static_cast<const Real *>(centers.data) + close_ids[i] * d,
                        1, d);
                }
                finite &= distance < Real(infinity);
            }
        }
    }
    return finite;
}

}  // namespace
