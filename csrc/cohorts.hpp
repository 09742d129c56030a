// Tallies narrow rows in cohorts that enter or leave one cluster. Its sums then stay in registers,
// where a row alone would spend most of its time on loading and storing them.
#pragma once

#include "reader.hpp"

namespace {

constexpr int cohort_rows = 256, most_cohort_clusters = 8, most_cohort_row_bytes = 256;

template <class Real>
struct Cohort {
    const Real *data;
    const int32_t *rows;
    const double *weights;  // or NULL
    int64_t d, ahead = 0;   // values from a row to one that is worth fetching
    int count = 0;

    // Adds `Quads` quads of offsets from feature j on, and returns their weighted squares.
    template <int Quads>
    KF_INLINE Quad<double> add_panel(int64_t j, const double *anchor, double sign,
                                     double *offsets) const {
        using Doubles = Quad<double>;
        const int n_last = min<int64_t>(d - j - 4 * (Quads - 1), 4);
        Doubles anchors[Quads], totals[Quads] = {}, squares[Quads] = {};
        KF_UNROLL for (int q = 0; q < Quads; ++q)
            anchors[q] = load<Doubles>(anchor + j + 4 * q);
        auto add_all = [&]() KF_INLINE_LAMBDA {
            KF_KEEP_LOOP for (int i = 0; i < count; ++i) {
                KF_UNROLL for (int q = 0; q < Quads; ++q) {
                    const Real *from = data + rows[i] * d + j + 4 * q;
                    if (4 * q * sizeof(Real) % 64 == 0) __builtin_prefetch(from + ahead);
                    const Doubles offset = (q < Quads - 1 ? load_as<double, 4>(from)
                                                          : load_as<double, 4>(from, n_last)) -
                                           anchors[q];
                    const Doubles weighted = weights ? rounded(offset * weights[i]) : offset;
                    totals[q] += weighted;
                    squares[q] += weighted * offset;
                }
            }
        };
        weights ? add_all() : add_all();  // so that each is compiled knowing which
        KF_UNROLL for (int q = 0; q < Quads; ++q) {
            store(offsets + j + 4 * q, load<Doubles>(offsets + j + 4 * q) + totals[q] * sign);
            if (q) squares[0] += squares[q];
        }
        return squares[0];
    }

    KF_INLINE void tally(const kf_sums &sums, int32_t label, bool enters) const {
        const double *anchor = sums.anchors + label * sums.width, sign = enters ? 1 : -1;
        double *record = sums.tallies + label * (sums.width + 8), *offsets = record + 8;
        Quad<double> squares = {};
        for (int64_t j = 0; j < d; j += 16)
            squares += d - j > 12  ? add_panel<4>(j, anchor, sign, offsets)
                       : d - j > 8 ? add_panel<3>(j, anchor, sign, offsets)
                       : d - j > 4 ? add_panel<2>(j, anchor, sign, offsets)
                                   : add_panel<1>(j, anchor, sign, offsets);
        double weight = weights ? 0 : count;
        int n_weighted = weights ? 0 : count;
        for (int i = 0; weights && i < count; ++i)
            weight += weights[i], n_weighted += weights[i] > 0;
        const double square = (squares[0] + squares[2]) + (squares[1] + squares[3]);
        double *flow = enters ? record : record + 4;
        store(flow, load<Quad<double>>(flow) +
                        Quad<double>{square, weight, double(n_weighted), double(count)});
    }
};

// Moves up to `cohort_rows` rows, whose places in `sums` are `moved`.
template <class Real>
void move_cohorts(const kf_rows &block, const kf_sums &given, const int32_t *moved,
                  const int32_t *rows, int32_t count) {
    const kf_sums sums = given;
    const int64_t d = block.n_features, n_bytes = count * sizeof(int32_t);
    const Real *data = static_cast<const Real *>(block.data);
    const bool is_run = rows == moved && moved[count - 1] - moved[0] == count - 1;
    int32_t labels[2][cohort_rows + lanes];  // before and after
    if (is_run) {
        __builtin_memcpy(labels[0], sums.summed_labels + moved[0], n_bytes);
        __builtin_memcpy(labels[1], sums.labels + moved[0], n_bytes);
        if (!sums.part_mask) __builtin_memcpy(sums.summed_labels + moved[0], labels[1], n_bytes);
    }
    for (int m = 0; !is_run && m < count; ++m) {
        prefetch(static_cast<const char *>(block.data) + rows[m] * block.row_bytes,
                 block.row_bytes);
        labels[0][m] = sums.summed_labels[moved[m]], labels[1][m] = sums.labels[moved[m]];
        if (!sums.part_mask) sums.summed_labels[moved[m]] = labels[1][m];
    }
    for (int32_t *side : labels) store(side + count, splat<Ints>(-1));

    Real copies[cohort_rows * most_cohort_row_bytes / sizeof(Real)];
    int32_t members[cohort_rows + lanes];
    double weights[cohort_rows];
    Cohort<Real> cohort{data, members, sums.weights ? weights : nullptr, d};
    const bool is_copied = block.storage != KF_AS_CENTERS || block.factors;
    if (is_copied)
        copy_dense<Real>(&block, rows, count, copies), cohort.data = copies;
    else if (is_run)
        cohort.data += rows[0] * d, cohort.ahead = count * d;

    int32_t all_before = -1;
    for (int m = 0; m < count; ++m) all_before &= labels[0][m];
    for (int enters = all_before == -1; enters < 2; ++enters) {
        for (int32_t label = sums.part; label < sums.n_clusters; label += sums.part_mask + 1) {
            int size = 0;
            for (int m = 0; m < count; m += lanes)
                size +=
                    list_lanes(members + size, m, bits(load<Ints>(labels[enters] + m) == label));
            for (int i = 0; sums.weights && i < size; ++i)
                weights[i] = sums.weights[moved[members[i]]];
            for (int i = 0; !is_copied && !is_run && i < size; ++i) members[i] = rows[members[i]];
            if ((cohort.count = size)) cohort.tally(sums, label, enters);
        }
    }
}

}  // namespace
