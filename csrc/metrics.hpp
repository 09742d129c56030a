// A metric adds up one term for each feature. The sum is the cost that k-means minimises, and its
// root is the distance, which obeys the triangle inequality.
#pragma once

#include "simd.hpp"

namespace {

struct Euclidean {
    template <class V>
    static KF_INLINE V term(V gap) {
        return gap * gap;
    }
    template <class V>
    static KF_INLINE V add_term(V sum, V gap) {
        return add_square(sum, gap);
    }
    template <class V>
    static KF_INLINE V root(V sum) {
        return sqrt(sum);
    }
    // The greatest distance of a point whose Euclidean length is 1.
    static KF_INLINE float stretch(int64_t) { return 1; }
};

struct Manhattan {
    template <class V>
    static KF_INLINE V term(V gap) {
        return abs(gap);
    }
    template <class V>
    static KF_INLINE V add_term(V sum, V gap) {
        return sum + abs(gap);
    }
    template <class V>
    static KF_INLINE V root(V sum) {
        return sum;
    }
    static KF_INLINE float stretch(int64_t n_features) { return __builtin_sqrtf(n_features); }
};

// Outside this range a cost has overflowed, or has lost digits to underflow.
template <class Real>
constexpr Real least_cost = sizeof(Real) == 4 ? 1e-28 : 1e-290;
template <class Real, class V>
KF_INLINE auto is_safe_cost(V value) {
    return (value >= least_cost<Real>)&(value < Real(infinity));
}

// The distance in float64 with every gap scaled by the largest, so that no term leaves the range.
template <class Metric, class GapAt>
double careful_distance(int64_t n_gaps, GapAt gap_at) {
    int64_t n_equal = 0;  // the usual case, in a loop that needs no chain of maxima
    for (int64_t j = 0; j < n_gaps; ++j) n_equal += gap_at(j) == 0;
    if (n_equal == n_gaps) return 0;
    double largest = 0, sum = 0;
    for (int64_t j = 0; j < n_gaps; ++j) {
        const double gap = abs(gap_at(j));
        if (gap != gap) return gap;
        largest = max(gap, largest);
    }
    for (int64_t j = 0; j < n_gaps; ++j) sum += Metric::term(gap_at(j) / largest);
    return largest * Metric::root(sum);
}

// The centre's values are `stride` apart.
template <class Metric, class Real>
double careful_distance(const Real *row, const Real *center, int64_t stride, int64_t n_features) {
    return careful_distance<Metric>(n_features,
                                    [&](int64_t j) { return double(row[j]) - center[j * stride]; });
}

// Zero is kept for equal points, so that callers can tell an underflow.
template <class Metric>
KF_INLINE double cost_of(double distance) {
    return distance == 0 ? 0 : max(__DBL_MIN__, Metric::term(distance));
}

}  // namespace
