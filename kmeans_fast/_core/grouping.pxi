# Whether to keep one lower bound for each row, or one for each group of centres.

cdef enum:
    MOST_PROBES = 48

cdef double DRIFT_DECAY = 0.7  # the coming drifts, as a share of the last
cdef double LEAST_GAIN = 0.85  # groups must promise to bring a pass down to this share


@cython.final
cdef class Grouping:
    """One group costs next to nothing. Many cost more, and pay once the centres slow down."""

    cdef Rows rows
    cdef Bounds bounds
    cdef kf_points centers
    cdef int n_threads, n_probes, n_passes_grouped
    cdef bint is_on
    cdef double next_look  # the share of changed labels below which groups are considered
    cdef double *costs  # per thread and slot
    cdef double[MOST_PROBES] shares

    @staticmethod
    cdef Grouping create(Bounds bounds, Arena arena):
        cdef Grouping self = Grouping.__new__(Grouping)
        self.rows, self.bounds = bounds.rows, bounds
        self.n_probes = clamp(self.rows.n // 256, 8, MOST_PROBES)
        self.n_threads = min(
            self.rows.team.size_for(self.n_probes * bounds.k * (self.rows.work + 32) / 8),
            self.n_probes,
        )
        self.costs = arena.doubles(self.n_threads * <int64_t>bounds.k)
        return self

    cdef void forget(self) noexcept nogil:
        self.is_on, self.bounds.has_groups, self.next_look = False, False, INFINITY

    cdef int switches(self, kf_points centers, double scanned, double changed) except -1 nogil:
        """Decide for the next pass, given the last one's shares of pairs and of labels."""
        # A scan of one group costs as much as this many more centres.
        cdef double overhead = 4 + 300 / (self.rows.d + 8.0)
        cdef double markup = 1 + overhead / self.bounds.least_group_size
        cdef bint is_forced = self.rows.group_size > 0
        if self.is_on:
            self.n_passes_grouped += 1
            # Not judged while many labels change, as the centres are about to slow down.
            if self.n_passes_grouped < 2 or changed >= 0.15 or scanned * markup < 1:
                return False
            self.is_on, self.next_look = False, changed / 10
            return True
        if scanned < 0.3 or changed >= self.next_look:
            return False
        self.next_look = 0.7 * changed
        self.is_on = self.forecast(centers) * markup < LEAST_GAIN * scanned or is_forced
        self.n_passes_grouped = 0
        return self.is_on

    cdef double forecast(self, kf_points centers) except -1 nogil:
        """The share of pairs that a pass with groups would scan, judged by a few rows."""
        cdef bint is_cheap = self.rows.n * self.rows.work > 64.0 * self.bounds.k * self.rows.d
        if is_cheap or not self.bounds.has_groups:
            self.bounds.form_groups()
        self.centers = centers
        self.rows.team.run(probe_task, <void *>self, self.n_probes, self.n_threads)
        return weighted_sum(self.shares, NULL, self.n_probes) / self.n_probes

    cdef void probe(self, int64_t index, int worker) noexcept nogil:
        """A group is scanned whenever drifts have used up its lead over the row's own centre."""
        cdef int32_t k = self.bounds.k, size = self.bounds.least_group_size, slot, own = 0, group
        cdef int32_t n_groups = ceil_div(k, size)
        cdef const int32_t *ids = self.bounds.grouped_ids
        cdef double *costs = self.costs + worker * <int64_t>k
        cdef double least, drift, lead, rate, n_scans = 0, most = 0
        cdef int64_t first = self.rows.n * (2 * index + 1) // (2 * self.n_probes)
        cdef kf_rows row = self.rows.block(first, worker)
        self.rows.kernels.distances(&row, self.bounds.zeros, self.centers, ids, k, costs)
        for slot in range(k):
            own = slot if costs[slot] < costs[own] else own
        for group in range(n_groups):
            least, drift = INFINITY, 0
            for slot in range(group * size, min(group * size + size, k)):
                least = min(least, costs[slot] if slot != own else INFINITY)
                drift = max(drift, self.bounds.drifts[ids[slot]].own)
            lead = self.rows.distance_of(least) - self.rows.distance_of(costs[own])
            drift = DRIFT_DECAY * (drift + self.bounds.drifts[ids[own]].own)
            drift /= self.rows.whole.scale
            rate = drift / lead if lead > drift else 1
            n_scans, most = n_scans + rate, max(most, rate)
        self.shares[index] = min((n_scans + most) / n_groups, 1)  # any scan brings the own group's


cdef void probe_task(void *grouping, int64_t index, int worker) noexcept nogil:
    (<Grouping>grouping).probe(index, worker)
