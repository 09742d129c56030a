# Small operations on runs of float32 or float64 values.

ctypedef fused real:
    float
    double

cdef double LEAST_SQUARE = 1e-290  # below this, a float64 square may have lost its digits


cdef inline double value_at(const void *values, int64_t index, int item_size) noexcept nogil:
    return (<const float *>values)[index] if item_size == 4 else (<const double *>values)[index]


cdef inline void set_value(void *values, int64_t index, int item_size, double value) noexcept nogil:
    if item_size == 4:
        (<float *>values)[index] = <float>value
    else:
        (<double *>values)[index] = value


cpdef bint all_finite(array) except -1:
    """Several times quicker than NumPy on the few values of a small model."""
    return are_finite(address_of(array), array.size, array.itemsize)


cdef bint are_finite(const void *values, int64_t size, int item_size) noexcept nogil:
    cdef const uint32_t *words = <const uint32_t *>values
    cdef int64_t i
    cdef uint32_t carries = 0  # a full exponent carries into the sign bit
    if item_size == 4:
        for i in range(size):
            carries |= (words[i] & 0x7f800000U) + 0x00800000U
    else:
        for i in range(size):
            carries |= <uint32_t>((<const uint64_t *>words)[i] >> 32 & 0x7ff00000U) + 0x00100000U
    return carries >> 31 == 0


cdef inline const double *skip_weights(const double *weights, int64_t count) noexcept nogil:
    return weights + count if weights else weights


cdef double weighted_sum(const double *values, const double *weights, int64_t count) noexcept nogil:
    """In eight strands, which the compiler turns into vectors without reordering."""
    cdef double[8] sums = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef int64_t i, strand, whole = count // 8
    for i in range(whole):
        for strand in range(8):
            sums[strand] += values[8 * i + strand] * (weights[8 * i + strand] if weights else 1)
    for i in range(8 * whole, count):
        sums[0] += values[i] * (weights[i] if weights else 1)
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]))


cdef int64_t index_of_max(const double *values, int64_t count) noexcept nogil:
    cdef int64_t i, best = 0
    for i in range(1, count):
        if values[i] > values[best]:
            best = i
    return best


cdef void load_values(const void *values, int item_size, int64_t count, double *out) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        out[i] = value_at(values, i, item_size)


cdef void store_values(const double *values, int64_t count, void *out, int item) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        set_value(out, i, item, values[i])


cdef bint make_unit(double *values, int64_t count, double tolerance) noexcept nogil:
    """Scale to length 1, unless within `tolerance` of it. Returns False if all are zero."""
    cdef double square = weighted_sum(values, values, count), largest = 0, factor
    cdef int64_t i
    if not LEAST_SQUARE < square < INFINITY:
        for i in range(count):
            largest = max(largest, fabs(values[i]))
        if largest == 0:
            return False
        for i in range(count):
            values[i] /= largest
        square = weighted_sum(values, values, count)
    factor = 1 / sqrt(square)
    if fabs(factor - 1) > tolerance:
        for i in range(count):
            values[i] *= factor
    return True


cdef inline double hashed_uniform(uint64_t key) noexcept nogil:
    """In [0, 1), whichever thread asks."""
    key *= 0x9e3779b97f4a7c15ULL
    key = (key ^ key >> 32) * 0xbf58476d1ce4e5b9ULL
    return <int64_t>(key >> 11) * 2.0 ** -53
