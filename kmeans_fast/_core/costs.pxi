# Rough cycles that each way of labelling a row takes. They choose a method, never a result.

cdef double direct_cycles(double d, int item_size, double k) noexcept nogil:
    if d <= KF_NARROW_FEATURES:
        return 0.6 * d + 1 + k * (3.5 * d + 2) * item_size / 100
    return 6 + d * item_size / 40 + k * (3.2 + d * item_size / 40)


cdef double tiled_cycles(double d, double k) noexcept nogil:
    return 1 + k * (d + 6) / 22


cdef bint suits_tiles(double n, double d, int item_size, double k) noexcept nogil:
    """Whether many passes take less by scoring every row, than by bounds or the direct kernel."""
    cdef double saving = direct_cycles(d, item_size, k) - tiled_cycles(d, k)
    return k * (d + 10) <= 190 and n * (saving - 1.5) > 3000


cdef bint suits_tiled_pass(int64_t row_bytes, int64_t k) noexcept nogil:
    """For one pass on the lattice. A scan is the quicker with wider rows or more centres."""
    return k <= 64 and row_bytes <= 256


cdef bint suits_direct_pass(
    double n, double d, int item_size, double k, bint measured
) noexcept nogil:
    """With few centres, features or rows, a screen's transposing and packing do not pay."""
    cdef double screened = 9 + d * (0.5 + item_size / 16.0) + k * (0.28 + 0.043 * d)
    screened += measured * (4 + d * item_size / 25)
    return n * (direct_cycles(d, item_size, k) - screened) < 9000 + 60 * d + 8 * k * d
