# Weighted selection, without a branch for each value.

cdef enum:
    PIVOT_SAMPLE = 127

cdef double WEIGHT_TIE = 1e-10  # sums of weights that differ by less than this share are equal


cdef struct Quantile:
    double value  # the least at which the running weight reaches the target
    double weight_below  # of all smaller values
    double following  # the next value, if the target falls just between the two; else `value`


cdef Quantile find_quantile(
    double *values, double *weights, int64_t count, double total, double target
) noexcept nogil:
    """`weights` are positive and add up to `total`, or are NULL. Overwrites both arrays."""
    cdef double slack = WEIGHT_TIE * target, below = 0, ceiling = INFINITY, pivot, less, through
    cdef int64_t i, n_less, n_through
    while True:
        pivot = choose_pivot(values, count, (target - below) / total)
        n_less = n_through = 0
        for i in range(count):
            n_less += values[i] < pivot
            n_through += not values[i] > pivot
        less, through = n_less, n_through
        if weights != NULL:
            less = through = 0
            for i in range(count):
                less += weights[i] * (values[i] < pivot)
                through += weights[i] * (values[i] <= pivot)
        if n_less and below + less >= target - slack:
            ceiling, total, count = pivot, less, keep_beyond(values, weights, count, pivot, -1)
        elif n_through < count and below + through < target - slack:
            below, total = below + through, total - through
            count = keep_beyond(values, weights, count, pivot, 1)
        else:
            break
    if below + through > target + slack:
        return Quantile(pivot, below + less, pivot)
    for i in range(count):
        ceiling = min(ceiling, values[i] if values[i] > pivot else INFINITY)
    return Quantile(pivot, below + less, ceiling if ceiling < INFINITY else pivot)


cdef inline double choose_pivot(const double *values, int64_t count, double share) noexcept nogil:
    """From a sample, and a little towards the middle, so that the target is on the short side."""
    cdef double[PIVOT_SAMPLE] sample
    cdef int64_t size = min(<int64_t>sqrt(count) // 2 | 1, PIVOT_SAMPLE), i
    for i in range(size):  # hashed, so that no order of the rows is a bad one
        sample[i] = values[<int64_t>(hashed_uniform(count * PIVOT_SAMPLE + i) * count)]
    cdef double place = share * size + (0.5 - share) * sqrt(size)
    i = <int64_t>place if 0 <= place < size else size // 2
    nth_element(&sample[0], &sample[i], &sample[0] + size)
    return sample[i]


cdef inline int64_t keep_beyond(
    double *values, double *weights, int64_t count, double pivot, int side
) noexcept nogil:
    cdef int64_t i, n_kept = 0
    cdef double value
    for i in range(count):
        value = values[n_kept] = values[i]
        if weights != NULL:
            weights[n_kept] = weights[i]
        n_kept += value > pivot if side > 0 else value < pivot
    return n_kept
