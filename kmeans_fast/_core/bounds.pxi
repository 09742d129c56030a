# Bounds that carry from one assignment to the next, and the groups of centres that they cover.

ctypedef pair[double, int32_t] Keyed

cdef enum:
    MOST_GROUPS = 256


cdef int32_t choose_group_size(Rows rows, int32_t k) noexcept:
    """Smaller groups prune more, but each costs a bound per row and a transposition per scan."""
    if rows.group_size > 0:
        return min(round_up(max(rows.group_size, ceil_div(k, MOST_GROUPS)), 4), k)
    cdef int64_t wanted = 16 if rows.d >= 48 else 32 if rows.d >= 6 else 64
    cdef int64_t multiple = KF_SLAB_CENTERS if rows.is_sparse else 4
    cdef int64_t n_groups = clamp(
        min(k // max(wanted, multiple), rows.spare_bytes // 4), 1, MOST_GROUPS
    )
    return k if n_groups < 4 else round_up(ceil_div(k, n_groups), multiple)


@cython.final
cdef class Bounds:
    cdef Rows rows
    cdef int32_t k, group_size, n_groups, least_group_size
    cdef int64_t stride
    cdef bint valid
    cdef float *upper  # per row
    cdef float *lower  # per block, group and row
    cdef int32_t *ids  # the centre in each slot; a group is a run of slots
    cdef int32_t *grouped_ids  # what `ids` is whenever there are many groups
    cdef bint has_groups
    cdef int32_t *slot_groups
    cdef int32_t *zeros
    cdef kf_drift *drifts
    cdef float *group_drifts
    cdef char *previous  # the centres that the bounds hold for
    cdef const char *current
    cdef int32_t *moved
    cdef double *squares
    cdef Keyed *keyed

    @staticmethod
    cdef Bounds create(Rows rows, Arena arena, int32_t k, int32_t group_size, int64_t block_size):
        cdef Bounds bounds = Bounds.__new__(Bounds)
        cdef int64_t n_blocks = ceil_div(rows.n, block_size)
        cdef int64_t n_groups = ceil_div(k, group_size)
        bounds.rows, bounds.k, bounds.least_group_size = rows, k, group_size
        bounds.stride = block_size + KF_MAX_LANES
        bounds.upper = arena.floats(n_blocks * block_size)
        bounds.lower = arena.floats(n_blocks * n_groups * bounds.stride)
        bounds.ids, bounds.slot_groups = arena.counting(k), arena.ints(k)
        bounds.grouped_ids = arena.counting(k)
        bounds.zeros = <int32_t *>arena.zeros(k, sizeof(int32_t))
        bounds.drifts = <kf_drift *>arena.take(k, sizeof(kf_drift))
        bounds.group_drifts = arena.floats(n_groups)
        bounds.previous = <char *>arena.take(k, rows.center_bytes)
        bounds.moved, bounds.squares = arena.ints(k), arena.doubles(k)
        bounds.keyed = <Keyed *>arena.take(2 * k, sizeof(Keyed))
        return bounds

    cdef void restart(self, const char *centers, bint grouped) noexcept nogil:
        """Put the centres in many groups or in one; the next pass must set every lower bound."""
        cdef int32_t slot
        self.group_size = self.least_group_size if grouped else self.k
        self.n_groups = ceil_div(self.k, self.group_size)
        for slot in range(self.k):
            self.ids[slot] = self.grouped_ids[slot] if grouped else slot
        memcpy(self.previous, centers, self.k * self.rows.center_bytes)
        for slot in range(self.k):
            self.slot_groups[slot] = self.drifts[self.ids[slot]].group = slot // self.group_size

    cdef void form_groups(self) noexcept nogil:
        self.split_groups(0, ceil_div(self.k, self.least_group_size))
        self.has_groups = True

    cdef void split_groups(self, int32_t first_group, int32_t n_groups) noexcept nogil:
        """Halve the slots, down to single groups, by whichever key tells them apart better.

        One is their place along the line between two far-apart centres. The other is their
        distance from the origin: in many dimensions the outer centres hold few rows, so they
        move fast, but they are far from most rows.
        """
        if n_groups == 1:
            return
        cdef int32_t first = first_group * self.least_group_size, half = n_groups // 2, i
        cdef int32_t count = min(n_groups * self.least_group_size, self.k - first)
        cdef int32_t *ids = self.grouped_ids + first
        cdef Keyed *places = self.keyed
        cdef Keyed *radii = self.keyed + count
        self.measure_from(<const char *>self.rows.whole.origin, ids, count)
        for i in range(count):
            radii[i].first, radii[i].second = sqrt(self.squares[i]), ids[i]
        self.measure_from(self.farthest(ids, count), ids, count)
        for i in range(count):
            places[i].first, places[i].second = self.squares[i], ids[i]
        cdef double length = sqrt(self.squares[index_of_max(self.squares, count)])
        self.measure_from(self.farthest(ids, count), ids, count)
        for i in range(count):
            places[i].first = (places[i].first - self.squares[i]) / (2 * length)
        cdef double radial = sort_for_spread(radii, count)
        cdef Keyed *order = radii if 3 * radial > sort_for_spread(places, count) else places
        for i in range(count):
            ids[i] = order[i].second
        self.split_groups(first_group, half)
        self.split_groups(first_group + half, n_groups - half)

    cdef inline const char *farthest(self, const int32_t *ids, int32_t count) noexcept nogil:
        return self.previous + ids[index_of_max(self.squares, count)] * self.rows.center_bytes

    cdef void measure_from(
        self, const char *point, const int32_t *ids, int32_t count
    ) noexcept nogil:
        self.rows.measure_centers(point, self.zeros, self.previous, ids, count, self.squares)

    cdef void measure_drifts(self, int64_t task) noexcept nogil:
        cdef int64_t size = self.rows.center_bytes, step = self.rows.centers_per_task()
        cdef int32_t[8] moved
        cdef double[8] costs
        cdef int32_t center, i, count = 0
        for center in range(task * step, min((task + 1) * step, self.k)):
            self.drifts[center].own = self.drifts[center].nearby = self.drifts[center].horizon = 0
            moved[count] = center
            count += memcmp(self.current + center * size, self.previous + center * size, size) != 0
        self.rows.measure_centers(self.current, moved, self.previous, moved, count, costs)
        for i in range(count):
            memcpy(self.previous + moved[i] * size, self.current + moved[i] * size, size)
            self.drifts[moved[i]].own = self.rows.above(costs[i])

    cdef int follow(self, const char *centers, const double *radii) except -1 nogil:
        """Measure how far each centre and each group has drifted since the last pass."""
        cdef int32_t center, n_moved = 0
        cdef kf_drift *drift
        self.current = centers
        self.rows.team.run(drift_task, <void *>self, ceil_div(self.k, self.rows.centers_per_task()),
                           self.rows.team.size_for(self.k * (self.rows.d / 2.0)))
        memset(self.group_drifts, 0, self.n_groups * sizeof(float))
        for center in range(self.k):
            drift = self.drifts + center
            self.moved[n_moved] = center
            n_moved += drift.own != 0
            self.group_drifts[drift.group] = max(self.group_drifts[drift.group], drift.own)
            self.valid &= drift.own < GREATEST_DISTANCE
        if self.n_groups == 1 and self.k * (n_moved + 8.0) * (self.rows.d + 16) < 2 * self.rows.n:
            self.find_horizons(n_moved, radii)
        return 0

    cdef void find_horizons(self, int32_t n_moved, const double *radii) noexcept nogil:
        """In few dimensions most centres are too far from a cluster for their drift to matter."""
        cdef double reach = 2 + 4.5 / self.rows.d, beyond, within
        cdef int32_t center, i
        cdef float nearby
        for center in range(self.k):
            self.measure_from(self.previous + center * self.rows.center_bytes, self.moved, n_moved)
            within, beyond, nearby = reach * radii[center], INFINITY, 0
            within *= sqrt(self.rows.d) if self.rows.measure == MANHATTAN else within
            for i in range(n_moved):
                if self.moved[i] == center:
                    continue
                if self.squares[i] < within:
                    nearby = max(nearby, self.drifts[self.moved[i]].own)
                else:
                    beyond = min(beyond, self.squares[i])
            self.drifts[center].nearby, self.drifts[center].horizon = nearby, self.rows.below(
                beyond
            )


cdef void drift_task(void *bounds, int64_t task, int worker) noexcept nogil:
    (<Bounds>bounds).measure_drifts(task)


cdef double sort_for_spread(Keyed *items, int32_t count) noexcept nogil:
    """Sort the items, and return the interquartile range of their keys."""
    cdef int32_t i
    for i in range(count):
        if not isfinite(items[i].first):
            items[i].first = 0
    sort(items, items + count)
    return items[count - 1 - count // 4].first - items[count // 4].first
