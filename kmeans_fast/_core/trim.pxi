# Trimming (Cuesta-Albertos, Gordaliza and Matrán 1997): the farthest rows are set aside.

@cython.final
cdef class Trimmer:
    """Sets aside the costliest rows, for as long as their weight stays within the budget.

    Among equals the first rows go first. A row that lies on its centre, or is blank, never goes.
    """

    cdef Rows rows
    cdef Arena arena
    cdef const double *costs
    cdef double *values  # minus the costs of the rows that may go
    cdef double *weights
    cdef double budget
    cdef double cut  # costlier rows are set aside

    @staticmethod
    cdef Trimmer create(Rows rows, const double *costs):
        cdef Trimmer self = Trimmer.__new__(Trimmer)
        self.rows, self.arena, self.costs = rows, Arena(), costs
        self.values, self.budget = self.arena.doubles(rows.n), rows.trim * rows.n
        if rows.weight_data != NULL:
            self.weights = self.arena.doubles(rows.n)
            self.budget = rows.trim * weighted_sum(rows.weight_data, NULL, rows.n)
        return self

    cdef void run(self, const int32_t *nearest, int32_t *labels) noexcept nogil:
        """Copy the labels, with -1 for the rows that are set aside."""
        cdef double room = self.find_cut(0.8 * (self.cut or self.sample_cut())), cut = self.cut
        cdef int64_t row
        memcpy(labels, nearest, self.rows.n * sizeof(int32_t))
        for row in range(self.rows.n):
            if self.costs[row] < cut or self.costs[row] == 0 or self.rows.is_blank(row):
                continue
            if self.costs[row] == cut:
                room -= self.rows.weight(row)
            if self.costs[row] > cut or room >= 0:
                labels[row] = -1

    cdef double sample_cut(self) noexcept nogil:
        """A cost that somewhat more rows exceed than can be set aside."""
        cdef int64_t size = min(self.rows.n, 4096), i
        cdef int64_t place = <int64_t>(max(1 - 2 * self.rows.trim - 0.01, 0) * size)
        for i in range(size):
            self.values[i] = self.costs[i * self.rows.n // size]
        nth_element(self.values, self.values + place, self.values + size)
        return self.values[place]

    cdef double find_cut(self, double guess) noexcept nogil:
        """Among the costs above `guess`, if it is there. Returns the budget left at the cut."""
        cdef int64_t row, count = 0
        cdef double total = 0
        for row in range(self.rows.n):
            if self.costs[row] >= guess and self.rows.weight(row) > 0:
                self.values[count] = -self.costs[row]
                if self.weights != NULL:
                    self.weights[count] = self.rows.weight(row)
                count, total = count + 1, total + self.rows.weight(row)
        if total <= self.budget and guess > 0:
            return self.find_cut(0)
        cdef Quantile last = find_quantile(self.values, self.weights, count, total, self.budget)
        self.cut = -last.value
        return self.budget * (1 + WEIGHT_TIE) - last.weight_below


def trim_labels(Rows rows, costs, labels):
    """The labels with -1 for the rows that `rows.trim` sets aside, given their costs."""
    trimmed = labels.copy()
    Trimmer.create(rows, <const double *>address_of(costs)).run(
        <const int32_t *>address_of(labels), <int32_t *>address_of(trimmed)
    )
    return trimmed
