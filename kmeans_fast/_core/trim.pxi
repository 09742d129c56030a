# Trimming (Cuesta-Albertos, Gordaliza and Matrán 1997): the farthest rows are set aside.

cdef enum:
    TRIM_BLOCK = 1024
    TRIM_SAMPLE = 2048


cdef struct Sifted:  # one block
    double above, between  # weights: beyond the bracket, and within it
    int64_t n_listed, n_between
    int64_t start, offset  # of its list, and of its part of the values


@cython.final
cdef class Trimmer:
    """Sets aside the costliest rows, for as long as their weight stays within the budget.

    Among equals the first rows go first. A row that lies on its centre, or is blank, never goes.
    A sample brackets the cut (Floyd and Rivest 1975). Only rows whose bounds reach the bracket
    are measured, and only those within it are ranked.
    """

    cdef Rows rows
    cdef Arena arena
    cdef Assigner assigner  # measures the rows, unless their costs are given
    cdef const double *given_costs
    cdef const int32_t *nearest
    cdef int32_t *labels
    cdef int64_t n_blocks
    cdef Sifted *blocks
    cdef atomic[int64_t] n_listed  # the lists are packed, so that most pages stay untouched
    cdef uint16_t *places  # in their blocks, of the rows that reach the bracket
    cdef double *costs  # of the same
    cdef double *values  # minus the costs within the bracket
    cdef double *weights
    cdef double total, budget, low, high
    cdef double cut  # costlier rows are set aside

    @staticmethod
    cdef Trimmer create(Rows rows, Assigner assigner, const double *given_costs):
        cdef Trimmer self = Trimmer.__new__(Trimmer)
        self.rows, self.arena, self.total = rows, Arena(), rows.n
        self.assigner, self.given_costs = assigner, given_costs
        self.n_blocks = ceil_div(rows.n, TRIM_BLOCK)
        self.blocks = <Sifted *>self.arena.take(self.n_blocks, sizeof(Sifted))
        self.places = <uint16_t *>self.arena.take(rows.n, sizeof(uint16_t))
        self.costs, self.values = self.arena.doubles(rows.n), self.arena.doubles(rows.n)
        if rows.weight_data != NULL:
            self.weights = self.arena.doubles(rows.n)
            self.total = weighted_sum(rows.weight_data, NULL, rows.n)
        self.budget = rows.trim * self.total
        return self

    cdef int run(self, const int32_t *nearest, int32_t *labels) except -1 nogil:
        """Copy the labels, with -1 for the rows that are set aside."""
        cdef int n_threads = self.rows.team.size_for(self.rows.n)
        cdef int64_t block, i, row
        cdef Sifted whole
        self.nearest, self.labels = nearest, labels
        self.bracket_by_sample()
        self.sift(&whole)
        if not whole.above < self.budget < whole.above + whole.between:
            self.low, self.high = 0, INFINITY
            self.sift(&whole)
        self.rows.team.run(collect_task, <void *>self, self.n_blocks, n_threads)
        cdef Quantile last = find_quantile(
            self.values, self.weights, whole.n_between, whole.between, self.budget - whole.above
        )
        self.cut = -last.value
        self.rows.team.run(set_aside_task, <void *>self, self.n_blocks, n_threads)
        cdef double room = self.budget * (1 + WEIGHT_TIE) - whole.above - last.weight_below
        for block in range(self.n_blocks):
            for i in range(self.blocks[block].n_listed):
                row = block * TRIM_BLOCK + self.places[self.blocks[block].start + i]
                room -= self.rows.weight(row)
                if room < 0:
                    return 0
                labels[row] = -1
        return 0

    cdef void measure(
        self, int64_t first, const int32_t *picks, int64_t count, int worker, double *out
    ) noexcept nogil:
        """The costs of rows `first + picks`, in the metric's unit. Tightens their bounds."""
        cdef int32_t[TRIM_SAMPLE] ids
        cdef float[TRIM_SAMPLE] bounds
        cdef int64_t i
        if self.given_costs != NULL:
            for i in range(count):
                out[i] = self.given_costs[first + picks[i]]
            return
        for i in range(count):
            ids[i] = self.nearest[first + picks[i]]
        cdef kf_rows view = self.rows.block(first, worker)
        self.rows.kernels.distances(&view, picks, self.assigner.panel.centers, ids, count, out)
        if not weighted_sum(out, NULL, count) < INFINITY:
            self.rows.team.report_out_of_range()
        cdef float *upper = self.upper_bounds(first)
        if upper != NULL:
            self.rows.all_above(out, count, bounds)
            for i in range(count):
                upper[picks[i]] = min(upper[picks[i]], bounds[i])
        for i in range(count if self.rows.measure == COSINE else 0):
            out[i] = min(out[i] * self.rows.unit, 2)

    cdef inline float *upper_bounds(self, int64_t first) noexcept nogil:
        if self.given_costs != NULL or self.assigner.bounds is None:
            return NULL
        return self.assigner.bounds.upper + first

    cdef void bracket_by_sample(self) noexcept nogil:
        cdef int32_t[TRIM_SAMPLE] picks
        cdef int64_t n = min(self.rows.n, INT32_MAX), size = min(n // 64, TRIM_SAMPLE), count = 0, i
        cdef double total = 0, squares = 0, share = self.rows.trim, weight
        self.low, self.high = 0, INFINITY
        for i in range(size):
            picks[count] = <int32_t>(i * n // size + <int64_t>(hashed_uniform(i) * (n // size)))
            weight = self.rows.weight(picks[count]) / self.total
            count, total, squares = count + (weight > 0), total + weight, squares + weight * weight
        if count < 32 or not squares > 0:
            return
        self.measure(0, picks, count, 0, self.costs)
        cdef double grain = squares / (total * total)  # one over the sample's effective size
        cdef double error = 3 * sqrt(share * (1 - share) * grain) + 2 * grain
        if share + error < 1:
            self.low = self.sample_cut(picks, count, total * self.total, share + error)
        if share > error:
            self.high = self.sample_cut(picks, count, total * self.total, share - error)

    cdef double sample_cut(
        self, const int32_t *picks, int64_t count, double total, double share
    ) noexcept nogil:
        cdef int64_t i
        for i in range(count):
            self.put(i, picks[i], self.costs[i])
        return -find_quantile(self.values, self.weights, count, total, share * total).value

    cdef inline void put(self, int64_t place, int64_t row, double cost) noexcept nogil:
        self.values[place] = -cost
        if self.weights != NULL:
            self.weights[place] = self.rows.weight_data[row]

    cdef int sift(self, Sifted *whole) except -1 nogil:
        """List the rows that reach the bracket, and add up the blocks in order."""
        cdef int64_t block
        whole[0] = Sifted(0, 0, 0, 0, 0, 0)
        self.n_listed.store(0)
        self.rows.team.run(sift_task, <void *>self, self.n_blocks,
                           self.rows.team.size_for(self.rows.n * (2 + self.rows.work / 8)))
        for block in range(self.n_blocks):
            self.blocks[block].offset = whole.n_between
            whole.above += self.blocks[block].above
            whole.between += self.blocks[block].between
            whole.n_between += self.blocks[block].n_between
        return 0

    cdef void sift_block(self, int64_t block, int worker) noexcept nogil:
        cdef int32_t[TRIM_BLOCK] picks
        cdef int64_t first = block * TRIM_BLOCK, count = 0, n_listed = 0, i
        cdef const float *upper = self.upper_bounds(first)
        cdef float limit = 0 if upper == NULL else least_upper_bound(self.rows, self.low)
        cdef double[TRIM_BLOCK] costs
        cdef uint16_t[TRIM_BLOCK] places
        cdef double low = self.low, high = self.high, weight
        cdef Sifted found = Sifted(0, 0, 0, 0, 0, 0)
        for i in range(min(TRIM_BLOCK, self.rows.n - first)):
            picks[count] = i
            count += 1 - (upper[i] < limit) if upper else 1
        self.measure(first, picks, count, worker, costs)
        for i in range(count):
            places[n_listed], costs[n_listed] = picks[i], costs[i]
            n_listed += (costs[i] >= low) > self.rows.is_blank(first + picks[i])
        for i in range(n_listed):
            weight = self.rows.weight(first + places[i])
            found.above += weight * (costs[i] > high)
            found.between += weight * (costs[i] <= high)
            found.n_between += (costs[i] <= high) & (weight > 0)
        found.n_listed, found.start = n_listed, self.n_listed.fetch_add(n_listed)
        memcpy(self.places + found.start, places, n_listed * sizeof(uint16_t))
        memcpy(self.costs + found.start, costs, n_listed * sizeof(double))
        self.blocks[block] = found

    cdef void collect_block(self, int64_t block) noexcept nogil:
        cdef int64_t first = block * TRIM_BLOCK, place = self.blocks[block].offset
        cdef int64_t end = place + self.blocks[block].n_between, i = self.blocks[block].start, row
        while place < end:
            row = first + self.places[i]
            self.put(place, row, self.costs[i])
            place += (self.costs[i] <= self.high) & (self.rows.weight(row) > 0)
            i += 1

    cdef void set_aside(self, int64_t block) noexcept nogil:
        """Label the block, and keep on its list only the rows that tie at the cut."""
        cdef int64_t first = block * TRIM_BLOCK, count = min(TRIM_BLOCK, self.rows.n - first), i
        cdef int64_t n_tied = 0
        cdef int32_t *labels = self.labels + first
        cdef uint16_t *places = self.places + self.blocks[block].start
        cdef const double *costs = self.costs + self.blocks[block].start
        cdef double cut = self.cut
        memcpy(labels, self.nearest + first, count * sizeof(int32_t))
        for i in range(self.blocks[block].n_listed):
            labels[places[i]] |= -<int32_t>(costs[i] > cut)
            if costs[i] == cut and cut > 0:
                places[n_tied] = places[i]
                n_tied += 1
        self.blocks[block].n_listed = n_tied


cdef inline float least_upper_bound(Rows rows, double cost) noexcept nogil:
    """No row that costs this much, in the metric's unit, has a lower `Bounds.upper`."""
    return rows.below(cost / rows.unit) * (1 - rows.margin) if rows.margin < 1 else -INFINITY


cdef void sift_task(void *trimmer, int64_t block, int worker) noexcept nogil:
    (<Trimmer>trimmer).sift_block(block, worker)


cdef void collect_task(void *trimmer, int64_t block, int worker) noexcept nogil:
    (<Trimmer>trimmer).collect_block(block)


cdef void set_aside_task(void *trimmer, int64_t block, int worker) noexcept nogil:
    (<Trimmer>trimmer).set_aside(block)


def trim_labels(Rows rows, costs, labels):
    """The labels with -1 for the rows that `rows.trim` sets aside, given their costs."""
    trimmed = np.empty_like(labels)
    Trimmer.create(rows, None, <const double *>address_of(costs)).run(
        <const int32_t *>address_of(labels), <int32_t *>address_of(trimmed)
    )
    return trimmed
