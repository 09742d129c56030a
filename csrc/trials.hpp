// One step of k-means++ with no screen: every row meets every trial. On narrow rows that takes
// less than ruling pairs out would.
#pragma once

#include "direct.hpp"
#include "tile.hpp"

namespace {

constexpr int strip_vectors = 8;  // as many sums as it takes to keep the multipliers busy

// Transposes consecutive rows: feature j of each vector of them goes to `strip[j][vector]`.
template <class Real>
KF_INLINE void load_strip(const Real *rows, int64_t d, Vec<Real> (*strip)[strip_vectors]) {
    constexpr int n = lanes_of<Real>, width = 16 / sizeof(Real);
    auto by_columns = [&](auto... column) KF_INLINE_LAMBDA {
        constexpr int features = sizeof...(column);
        KF_UNROLL for (int v = 0; v < strip_vectors; ++v)
            ((strip[column][v] = column_of<features, column>(rows + v * n * features, UpTo<n>{})),
             ...);
    };
    if (d == 1) return by_columns(Constant<0>{});
    if (d == 2) return by_columns(Constant<0>{}, Constant<1>{});
    if (d < width) return by_columns(Constant<0>{}, Constant<1>{}, Constant<2>{});
    KF_KEEP_LOOP for (int v = 0; v < strip_vectors; ++v, rows += n * d) {
        for (int64_t j = 0; j < d; j += width) {
            const int64_t at = min(j, d - width);  // the last features overlap those before
            Vec<Real> columns[width];
            transpose_in([&](int i) { return load<Quad<float>>(rows + i * d + at); }, columns);
            KF_UNROLL for (int c = 0; c < width; ++c)
                strip[at + c][v] = columns[c];
        }
    }
}

template <class Metric, class Real>
void try_centers(const kf_rows *block, int32_t n_rows, const kf_trials *given, double *potentials) {
    using V = Vec<Real>;
    using Doubles = Vec<double>;
    constexpr int n = lanes_of<Real>, size = strip_vectors * n;
    const kf_trials trials = *given;
    const int64_t d = block->n_features, row_bytes = block->row_bytes;
    const int64_t pace = size * row_bytes / (2 * d * trials.count) + 1;
    const auto strip = static_cast<V(*)[strip_vectors]>(trials.scratch);
    Doubles totals[KF_MAX_TRIALS + 1];
    for (int c = 0; c < trials.count; ++c) totals[c] = Doubles{};

    for (int32_t first = 0; first < n_rows; first += size) {
        const int count = min(n_rows - first, size);
        const char *next = static_cast<const char *>(block->data) + (first + size) * row_bytes;
        auto fetch = [&] {
            __builtin_prefetch(next += pace);
            __builtin_prefetch(next += pace);
        };
        const Real *rows = static_cast<const Real *>(block->data) + first * d;
        if (count < size || block->storage != KF_AS_CENTERS || block->factors) {
            int32_t picks[size];
            for (int i = 0; i < size; ++i) picks[i] = first + min(i, count - 1);
            copy_dense<Real>(block, picks, size, strip + d);
            rows = reinterpret_cast<const Real *>(strip + d);
        }
        load_strip(rows, d, strip);
        double weights[size];
        for (int i = 0; trials.weights && i < size; ++i)
            weights[i] = i < count ? trials.weights[first + i] : 0;

        V *closest = static_cast<V *>(trials.closest) + first / n;
        const Real *center = static_cast<const Real *>(trials.centers);
        for (int c = 0; c < trials.count; ++c, center += d) {
            V costs[strip_vectors];
            KF_UNROLL for (int v = 0; v < strip_vectors; ++v)
                costs[v] = Metric::term(center[0] - strip[0][v]);
            fetch();
            KF_KEEP_LOOP for (int64_t j = 1; j < d; ++j) {
                fetch();
                KF_UNROLL for (int v = 0; v < strip_vectors; ++v)
                    costs[v] = Metric::add_term(costs[v], center[j] - strip[j][v]);
            }
            KF_UNROLL for (int v = 0; v < strip_vectors; ++v) {
                costs[v] = min(costs[v], closest[v]);
                if (c == 0) closest[v] = costs[v];
            }
            double wide[size];
            if (trials.weights) {
                KF_UNROLL for (int v = 0; v < strip_vectors; ++v)
                    store_as_doubles<Real, n>(wide + v * n, costs[v]);
                KF_UNROLL for (int i = 0; i < size; i += lanes_of<double>)
                    totals[c] += load<Doubles>(wide + i) * load<Doubles>(weights + i);
            } else {
                store_as_doubles<Real, n>(wide,
                                          ((costs[0] + costs[1]) + (costs[2] + costs[3])) +
                                              ((costs[4] + costs[5]) + (costs[6] + costs[7])));
                KF_UNROLL for (int i = 0; i < n; i += lanes_of<double>)
                    totals[c] += load<Doubles>(wide + i);
            }
        }
    }
    for (int c = 0; c < trials.count; ++c) {
        potentials[c] = 0;
        KF_UNROLL for (int i = 0; i < lanes_of<double>; ++i)
            potentials[c] += totals[c][i];
    }
}

}  // namespace
