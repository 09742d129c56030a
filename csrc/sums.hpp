// The cluster sums, in float64, of offsets from each cluster's anchor.
#pragma once

#include "cohorts.hpp"
#include "sparse.hpp"

namespace {

// `add` adds a row's offsets, times `weight`, and returns the sum of their squares.
// `Quads` fixes the width at compile time, where the loops would cost more than their bodies.
template <class Real, int Quads>
struct DenseOffsets {
    const kf_rows &block;
    RowFetcher fetcher;
    RowReader<Real, 1> reader;

    DenseOffsets(const kf_rows &block, const int32_t *picks, int64_t count)
        : block(block), fetcher(block, picks, count) {}

    KF_INLINE void read(const int32_t *picks, int64_t place) {
        fetcher.reach(place + 1);
        Quads ? reader.read_in_place(block, block.n_features, picks + place)
              : reader.read(block, block.n_features, picks + place);
    }

    KF_INLINE double add(const kf_sums &sums, int32_t label, double weight, double *offsets) const {
        using Doubles = Quad<double>;
        const int64_t d = block.n_features;
        const double *anchor = sums.anchors + label * (Quads ? 4 * Quads : sums.width);
        Doubles squares = {}, more_squares = {};
        auto add = [&](int64_t j, Doubles &total, auto... count) KF_INLINE_LAMBDA {
            Doubles offset = convert<double, 4>(reader.template values<4>(0, j, count...)) -
                             load<Doubles>(anchor + j);
            store(offsets + j, load<Doubles>(offsets + j) + offset * weight);
            total += offset * offset;
        };
        int64_t j = 0;
        if constexpr (Quads > 0) {
            KF_UNROLL for (; j < 4 * (Quads - 1); j += 4)
                add(j, j & 4 ? more_squares : squares);
            add(j, j & 4 ? more_squares : squares, int(d - j));
        } else {
            for (; j + 8 <= d; j += 8) add(j, squares), add(j + 4, more_squares);
            for (; j < d; j += 4) add(j, squares, int(min<int64_t>(d - j, 4)));
        }
        squares += more_squares;
        return (squares[0] + squares[2]) + (squares[1] + squares[3]);
    }
};

// An anchor for sparse rows is sparse too, and most often zero.
template <class Real>
struct SparseOffsets {
    const kf_rows &block;
    int64_t count;
    int32_t index = 0;

    SparseOffsets(const kf_rows &block, const int32_t *, int64_t count)
        : block(block), count(count) {}

    KF_INLINE void read(const int32_t *picks, int64_t place) {
        index = picks[place];
        if (place + 2 < count) SparseRow<Real>(block, picks[place + 2]).fetch();
    }

    KF_INLINE double add(const kf_sums &sums, int32_t label, double weight, double *offsets) const {
        const SparseRow<Real> row(block, index);
        if (sums.n_anchor_columns[label] == 0) {
            for (int64_t entry = 0; entry < row.count; ++entry)
                offsets[row.columns[entry]] += weight * row[entry];
            return block.sq_lengths[index];
        }
        Real *dense = static_cast<Real *>(block.scratch);
        double square = 0;
        auto take = [&](int32_t j, double anchor) {
            const double offset = dense[j] - anchor;
            offsets[j] += weight * offset;
            square += offset * offset;
            dense[j] = 0;
        };
        row.scatter(dense);
        const int32_t *anchored = sums.anchor_columns + label * sums.width;
        for (int32_t i = 0; i < sums.n_anchor_columns[label]; ++i)
            take(anchored[i], sums.anchors[label * sums.width + anchored[i]]);
        for (int64_t entry = 0; entry < row.count; ++entry) take(row.columns[entry], 0);
        return square;
    }
};

template <class Offsets>
int64_t move_rows(const kf_rows *given_block, const int32_t *picks, int64_t n_rows,
                  const kf_sums *given, decltype(&move_cohorts<float>) by_cohorts) {
    constexpr int batch = 2048;
    const kf_rows block = *given_block;
    const kf_sums sums = *given;
    // The sign bit keeps a label of -1 out of every part.
    auto is_own = [&](auto label) { return (label & (sums.part_mask | INT32_MIN)) == sums.part; };
    int64_t n_moved = 0;
    for (int32_t first = 0; first < n_rows; first += batch) {
        const int32_t *labels = sums.labels, end = min<int64_t>(first + batch, n_rows);
        int32_t *summed = sums.summed_labels;
        int32_t moved[batch + lanes], count = 0, i = first;
        for (; i + lanes <= end; i += lanes) {
            const Ints now = load<Ints>(labels + i), before = load<Ints>(summed + i);
            unsigned chosen = bits(now != before);
            // Cohorts are cut from the moves of all parts, so that their number changes no sum.
            if (sums.part_mask && !by_cohorts) chosen &= bits(is_own(now) | is_own(before));
            count += list_lanes(moved + count, i, chosen);
        }
        for (; i < end; ++i)
            if (labels[i] != summed[i]) moved[count++] = i;

        int32_t picked[batch];
        for (int m = 0; picks && m < count; ++m) picked[m] = picks[moved[m]];
        const int32_t *rows = picks ? picked : moved;
        n_moved += count;
        if (by_cohorts && count >= 12 * sums.n_clusters) {
            for (int m = 0; m < count; m += cohort_rows)
                by_cohorts(block, sums, moved + m, rows + m, min(count - m, cohort_rows));
            continue;
        }
        Offsets offsets(block, rows, count);
        for (int m = 0; m < count; ++m) {
            offsets.read(rows, m);
            const int32_t row = moved[m];
            const double weight = sums.weights ? sums.weights[row] : 1;
            const Quad<double> counts = sums.weights
                                            ? Quad<double>{0, weight, weight > 0 ? 1.0 : 0.0, 1}
                                            : Quad<double>{0, 1, 1, 1};
            auto tally = [&](int32_t label, bool enters) KF_INLINE_LAMBDA {
                double *record = sums.tallies + label * (sums.width + 8);
                const double square =
                    offsets.add(sums, label, enters ? weight : -weight, record + 8);
                double *flow = enters ? record : record + 4;
                store(flow, load<Quad<double>>(flow) +
                                shuffle<4, 1, 2, 3>(counts, splat<Quad<double>>(weight * square)));
            };
            if (is_own(summed[row])) tally(summed[row], false);
            if (is_own(labels[row])) tally(labels[row], true);
            if (!sums.part_mask) summed[row] = labels[row];
        }
    }
    return n_moved;
}

template <class Real>
int64_t move_dense_rows(const kf_rows *block, const int32_t *picks, int64_t n_rows,
                        const kf_sums *sums) {
    const int64_t quads = block->storage != KF_AS_CENTERS || block->factors ? 0 : sums->width / 4;
    auto move = quads == 1   ? move_rows<DenseOffsets<Real, 1>>
                : quads == 2 ? move_rows<DenseOffsets<Real, 2>>
                : quads == 3 ? move_rows<DenseOffsets<Real, 3>>
                : quads == 4 ? move_rows<DenseOffsets<Real, 4>>
                             : move_rows<DenseOffsets<Real, 0>>;
    const bool suits_cohorts = sums->n_clusters <= most_cohort_clusters &&
                               block->n_features * sizeof(Real) <= most_cohort_row_bytes;
    return move(block, picks, n_rows, sums, suits_cohorts ? move_cohorts<Real> : nullptr);
}

template <class Real>
int64_t move_sparse_rows(const kf_rows *block, const int32_t *picks, int64_t n_rows,
                         const kf_sums *sums) {
    return move_rows<SparseOffsets<Real>>(block, picks, n_rows, sums, nullptr);
}

}  // namespace
