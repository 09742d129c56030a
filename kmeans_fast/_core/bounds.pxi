# Bounds that carry from one assignment to the next, and the groups of centres that they cover.

ctypedef pair[double, int32_t] Keyed

cdef enum:
    NO_DRIFT = 1 << 24  # the bits of a tiny float that is not subnormal, as those are slow


cdef int32_t choose_group_size(Rows rows, int32_t k) noexcept:
    """Smaller groups prune more, but each costs a bound per row and a transposition per scan."""
    if rows.group_size > 0:
        return max(min(rows.group_size, k), ceil_div(k, KF_MAX_GROUPS))
    cdef int64_t wanted = 16 if rows.d >= 48 else 32 if rows.d >= 6 else 64
    if TUNE[2]:
        wanted = <int64_t>TUNE[2]
    # What the memory promise leaves once labels and byte codes are counted.
    cdef int64_t spare_bytes = (24 << 20) // rows.n + rows.d * (rows.row_item - 2) // 2 + 24
    cdef int64_t n_groups = clamp(min(k // wanted, spare_bytes // 4), 1, KF_MAX_GROUPS)
    return min(round_up(ceil_div(k, n_groups), 4), k)


@cython.final
cdef class Bounds:
    cdef Rows rows
    cdef int32_t k, group_size, n_groups
    cdef int64_t stride
    cdef bint valid
    cdef float *upper  # per row
    cdef float *lower  # per block, group and row
    cdef int32_t *ids  # the centre in each slot; a group is a run of slots
    cdef int32_t *slot_groups
    cdef int32_t *drifts
    cdef float *group_drifts
    cdef char *previous  # the centres that the bounds hold for
    cdef int32_t *moved
    cdef double *squares
    cdef Keyed *keyed

    @staticmethod
    cdef Bounds create(Rows rows, Arena arena, int32_t k, int32_t group_size, int64_t block_size):
        cdef Bounds bounds = Bounds.__new__(Bounds)
        cdef int64_t n_blocks = ceil_div(rows.n, block_size)
        cdef int32_t slot
        bounds.rows, bounds.k, bounds.group_size = rows, k, group_size
        bounds.n_groups = ceil_div(k, group_size)
        bounds.stride = block_size + KF_MAX_LANES
        bounds.upper = arena.floats(n_blocks * block_size)
        bounds.lower = arena.floats(n_blocks * bounds.n_groups * bounds.stride)
        bounds.ids, bounds.slot_groups = arena.counting(k), arena.ints(k)
        for slot in range(k):
            bounds.slot_groups[slot] = slot // group_size
        bounds.drifts, bounds.group_drifts = arena.ints(k), arena.floats(bounds.n_groups)
        bounds.previous = <char *>arena.take(k, rows.center_bytes)
        bounds.moved, bounds.squares = arena.ints(k), arena.doubles(k)
        bounds.keyed = <Keyed *>arena.take(k, sizeof(Keyed))
        return bounds

    cdef void restart(self, const char *centers) noexcept nogil:
        """Regroup the centres; the next pass must set every bound."""
        memcpy(self.previous, centers, self.k * self.rows.center_bytes)
        self.split_groups(0, self.n_groups)

    cdef void split_groups(self, int32_t first_group, int32_t n_groups) noexcept nogil:
        """Halve the slots along the line between two far-apart centres, down to single groups."""
        if n_groups == 1:
            return
        cdef int32_t first = first_group * self.group_size, half = n_groups // 2, i
        cdef int32_t count = min(n_groups * self.group_size, self.k - first)
        cdef int32_t *ids = self.ids + first
        self.measure_from(ids[0], ids, count, self.squares)
        self.measure_from(ids[index_of_max(self.squares, count)], ids, count, self.squares)
        for i in range(count):
            self.keyed[i].first, self.keyed[i].second = self.squares[i], ids[i]
        self.measure_from(ids[index_of_max(self.squares, count)], ids, count, self.squares)
        for i in range(count):
            self.keyed[i].first -= self.squares[i]
            if not isfinite(self.keyed[i].first):
                self.keyed[i].first = 0
        nth_element(self.keyed, self.keyed + half * self.group_size, self.keyed + count)
        for i in range(count):
            ids[i] = self.keyed[i].second
        self.split_groups(first_group, half)
        self.split_groups(first_group + half, n_groups - half)

    cdef void measure_from(
        self, int32_t center, const int32_t *ids, int32_t count, double *out
    ) noexcept nogil:
        cdef kf_rows view = self.rows.view(self.previous + center * self.rows.center_bytes)
        memset(self.moved, 0, count * sizeof(int32_t))
        self.rows.center_kernels.distances(&view, self.moved, self.previous, ids, count, out)

    cdef void follow(self, const char *centers) noexcept nogil:
        """Measure how far each centre and each group has drifted since the last pass."""
        cdef int64_t size = self.rows.center_bytes
        cdef kf_rows view = self.rows.view(centers)
        cdef int32_t slot, center, group, bits, i, n_moved = 0
        cdef float drift
        for slot in range(self.k):
            center = self.ids[slot]
            self.drifts[center] = NO_DRIFT | self.slot_groups[slot]
            if memcmp(centers + center * size, self.previous + center * size, size):
                self.moved[n_moved] = center
                n_moved += 1
        self.rows.center_kernels.distances(
            &view, self.moved, self.previous, self.moved, n_moved, self.squares
        )
        memset(self.group_drifts, 0, self.n_groups * sizeof(float))
        for i in range(n_moved):
            center = self.moved[i]
            memcpy(self.previous + center * size, centers + center * size, size)
            group = self.drifts[center] & (KF_MAX_GROUPS - 1)
            drift = self.rows.above(self.squares[i])
            if not drift < GREATEST_DISTANCE:
                self.valid = False
                return
            self.group_drifts[group] = max(self.group_drifts[group], drift)
            memcpy(&bits, &drift, sizeof(float))
            self.drifts[center] = (bits | (KF_MAX_GROUPS - 1)) + 1 + group  # rounded up


cdef int64_t index_of_max(const double *values, int64_t count) noexcept nogil:
    cdef int64_t i, best = 0
    for i in range(1, count):
        if values[i] > values[best]:
            best = i
    return best
