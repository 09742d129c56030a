# 2-means on some sparse rows, in time that follows their entries and not the number of features.

from libc.math cimport NAN


cdef extern from *:
    void fetch "__builtin_prefetch"(const void *address) nogil

cdef enum:
    NO_SIDE = 2  # of a row that has not been met yet
    HALVING_BLOCK = 512


cdef struct Side:
    double weight
    double squares  # of the rows' lengths, weighted
    double sq_sum  # the squared length of the rows' weighted sum
    int64_t n_rows


cdef struct Offer:  # what the sides make of a row
    double weight, square
    double factor  # of its values, with the weight
    double[2] dots
    double[2] sq_sums  # with the row if it is not there, and otherwise without
    double[2] merits  # what the side's centre saves more with the row than without


@cython.final
cdef class Halving:
    """Rows change sides one at a time (Hartigan 1975), priced by dot products with the sides' sums.

    There are no centres to write, and a pass does the work of several of Lloyd's. The products
    lose digits if the rows lie close together beside their lengths, which `wcss` then reports.
    """

    cdef Rows rows
    cdef Arena arena
    cdef const int64_t *members
    cdef int64_t n, n_visits
    cdef uint8_t *labels
    cdef double *sums  # per feature and side
    cdef Side[2] sides
    cdef double sq_total  # as `sq_sum`, of both sides together
    cdef object member_array
    cdef readonly object is_right
    cdef readonly object costs  # what each member adds to its side's WCSS, as last priced
    cdef double *cost_data
    cdef double *late_costs  # per block and side, in `finish`

    def __init__(self, Rows rows, members, int64_t step, starts):
        """Every `step`th member starts on the side given, and the others are yet to be met."""
        self.rows, self.arena, self.n = rows, Arena(), len(members)
        self.member_array, self.members = members, <const int64_t *>address_of(members)
        self.is_right = np.full(self.n, NO_SIDE, "u1")
        self.labels = <uint8_t *>address_of(self.is_right)
        self.costs = empty_array(self.n)
        self.cost_data = <double *>address_of(self.costs)
        self.sums = <double *>self.arena.zeros(2 * rows.d, sizeof(double))
        cdef const uint8_t *sides = <const uint8_t *>address_of(starts)
        cdef int64_t i
        with nogil:
            for i in range(ceil_div(self.n, step)):
                self.visit(i * step, step, sides[i])

    def run(self, int64_t first, int64_t step):
        """Put every `step`th member on its better side. Returns what those that changed gained."""
        cdef int64_t i
        cdef double gain = 0
        with nogil:
            for i in range(ceil_div(self.n - first, step)):
                gain += self.visit(first + i * step, step, NO_SIDE)
        return gain

    def finish(self):
        """Give the members not yet met their better sides, which stay as they are.

        Returns what those members cost on each side.
        """
        cdef int64_t n_blocks = ceil_div(self.n, HALVING_BLOCK)
        late_costs = np.zeros((n_blocks, 2))
        self.late_costs = <double *>address_of(late_costs)
        with nogil:
            self.rows.team.run(halving_task, <void *>self, n_blocks,
                               self.rows.team.size_for(self.n * self.rows.work / 8))
        return late_costs.sum(axis=0)

    cdef void finish_block(self, int64_t block) noexcept nogil:
        cdef int64_t i
        cdef Offer offer
        cdef double[2] totals = [0, 0]
        for i in range(block * HALVING_BLOCK, min((block + 1) * HALVING_BLOCK, self.n)):
            if self.labels[i] == NO_SIDE:
                self.labels[i] = self.price(i, 1, &offer)
                totals[self.labels[i]] += self.cost_data[i]
        memcpy(self.late_costs + 2 * block, totals, sizeof(totals))

    def wcss(self):
        """Of the members met so far: as one cluster, and on each side. NaN if digits were lost."""
        cdef double squares = self.sides[0].squares + self.sides[1].squares, cost
        cdef double weight = self.sides[0].weight + self.sides[1].weight
        cdef list costs = [squares - self.merit(self.sq_total, weight)]
        cdef Side side
        for side in self.sides:
            cost = side.squares - self.merit(side.sq_sum, side.weight)
            if not (cost > 1e-9 * squares and 1e-200 < weight * squares < 1e300):
                cost = NAN
            costs.append(0.0 if side.n_rows == 1 else cost)
        return costs

    cdef inline double merit(self, double sq_sum, double weight) noexcept nogil:
        """What a centre saves its rows, of their squared lengths."""
        if self.rows.measure == COSINE:
            return sqrt(max(sq_sum, 0))
        return sq_sum / weight if weight > 0 else 0

    cdef inline int price(self, int64_t i, int64_t step, Offer *offer) noexcept nogil:
        """Returns the member's better side."""
        cdef const kf_rows *whole = &self.rows.whole
        cdef int64_t row = self.members[min(i + 8 * step, self.n - 1)], entry
        fetch(whole.starts + row)  # here, as GCC drops a function that only fetches
        fetch(whole.sq_lengths + row)
        row = self.members[min(i + 2 * step, self.n - 1)]
        for entry in range(whole.starts[row], whole.ends[row] + 15, 16):
            fetch(whole.columns + entry)
            fetch(<const char *>whole.data + entry * self.rows.center_item)
            fetch(<const char *>whole.data + (entry + 8) * self.rows.center_item)
        row = self.members[i]
        offer.weight = self.rows.weight(row)
        offer.square = offer.weight * whole.sq_lengths[row]
        offer.factor = offer.weight * (whole.factors[row] if whole.factors else 1)
        if self.rows.center_item == 4:
            dot_sums(whole, <const float *>whole.data, row, self.sums, offer.dots)
        else:
            dot_sums(whole, <const double *>whole.data, row, self.sums, offer.dots)
        cdef const Side *side
        cdef double sign
        cdef int s
        for s in range(2):
            side, sign = &self.sides[s], 1 - 2 * (s == self.labels[i])
            offer.sq_sums[s] = (side.sq_sum + 2 * sign * offer.factor * offer.dots[s]
                                + offer.weight * offer.square)
            offer.merits[s] = sign * (
                self.merit(offer.sq_sums[s], side.weight + sign * offer.weight)
                - self.merit(side.sq_sum, side.weight)
            )
        s = offer.merits[1] > offer.merits[0]
        self.cost_data[i] = offer.square - offer.merits[s]
        return s

    cdef inline double visit(self, int64_t i, int64_t step, int to) except? -1 nogil:
        """Move a member to that side, or else to its better one. Returns the gain."""
        cdef const kf_rows *whole = &self.rows.whole
        cdef Offer offer
        cdef int own = self.labels[i], better = self.price(i, step, &offer), s, sign
        cdef double[2] factors
        cdef Side *side
        self.n_visits += 1
        if self.n_visits % 16384 == 0:
            raise_signals()
        to = better if to == NO_SIDE else to
        if own == NO_SIDE:
            self.sq_total += (2 * offer.factor * (offer.dots[0] + offer.dots[1])
                              + offer.weight * offer.square)
        elif to == own or offer.weight > 0.999999 * self.sides[own].weight:
            return 0  # the last of a side's weight would leave only rounding behind
        self.labels[i] = to
        for s in range(2):
            side, sign = &self.sides[s], (s == to) - (s == own)
            factors[s] = sign * offer.factor
            if sign:
                side[0] = Side(
                    side.weight + sign * offer.weight, side.squares + sign * offer.square,
                    offer.sq_sums[s], side.n_rows + sign,
                )
        if self.rows.center_item == 4:
            add_to_sums(whole, <const float *>whole.data, self.members[i], self.sums, factors)
        else:
            add_to_sums(whole, <const double *>whole.data, self.members[i], self.sums, factors)
        return 0 if own == NO_SIDE else offer.merits[to] - offer.merits[own]


cdef void halving_task(void *halving, int64_t block, int worker) noexcept nogil:
    (<Halving>halving).finish_block(block)


cdef inline void dot_sums(
    const kf_rows *whole, const real *values, int64_t row, const double *sums, double *out
) noexcept nogil:
    cdef const int32_t *columns = whole.columns
    cdef int64_t entry = whole.starts[row], end = whole.ends[row]
    cdef double[4] totals = [0, 0, 0, 0]
    cdef const double *pair
    cdef int i, s
    while entry + 2 <= end:
        for i in range(2):
            pair = sums + 2 * <int64_t>columns[entry + i]
            for s in range(2):
                totals[2 * i + s] += values[entry + i] * pair[s]
        entry += 2
    for s in range(2):
        out[s] = totals[s] + totals[2 + s]
        if entry < end:
            out[s] += values[entry] * sums[2 * <int64_t>columns[entry] + s]


cdef inline void add_to_sums(
    const kf_rows *whole, const real *values, int64_t row, double *sums, const double *factors
) noexcept nogil:
    cdef const int32_t *columns = whole.columns
    cdef int64_t entry
    cdef double *pair
    cdef double left = factors[0], right = factors[1], value
    for entry in range(whole.starts[row], whole.ends[row]):
        pair, value = sums + 2 * <int64_t>columns[entry], values[entry]
        pair[0], pair[1] = pair[0] + left * value, pair[1] + right * value
