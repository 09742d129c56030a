# Optimal segments of sorted values, when each segment costs a penalty on top of its WCSS.

cdef struct Moments:  # running totals, about the first value
    double weight, offsets, squares


cdef inline double segment_wcss(const Moments *totals, int64_t start, int64_t end) noexcept nogil:
    cdef double offsets = totals[end].offsets - totals[start].offsets
    cdef double weight = max(totals[end].weight - totals[start].weight, DBL_MIN)
    return totals[end].squares - totals[start].squares - offsets * (offsets / weight)


@cython.final
cdef class Segmenter:
    """Splits distinct, increasing values with positive weights.

    WCSS obeys the quadrangle inequality: once a later start beats an earlier one for some end, it
    does for every later end. So the useful starts form a queue (Hirschberg and Larmore 1987).
    `pieces` are places that no segment spans; totals restart there, and keep their digits.
    """

    cdef Arena arena
    cdef const int64_t[::1] pieces
    cdef Moments *totals
    cdef double *least  # per end: the cost of the best segments up to it
    cdef int32_t *starts  # per end: where the last of those segments starts
    cdef int32_t *queue
    cdef int32_t *takeovers  # per queued start: the first end at which it is the best

    def __init__(
        self, const double[::1] values, const double[::1] weights, const int64_t[::1] pieces
    ):
        cdef int64_t n = len(values), piece, i
        cdef long double weight, offsets, squares, offset
        if n >= INT32_MAX:
            raise ValueError(f"X has {n} distinct values; refine='deep' takes under 2**31.")
        self.arena, self.pieces = Arena(), pieces
        self.totals = <Moments *>self.arena.take(n + len(pieces), sizeof(Moments))
        self.least = self.arena.doubles(n + 1)
        self.starts = self.arena.ints(n + 1)
        self.queue = self.arena.ints(n + 1)
        self.takeovers = self.arena.ints(n + 1)
        for piece in range(len(pieces) - 1):
            weight = offsets = squares = 0
            self.totals[pieces[piece] + piece] = Moments(0, 0, 0)
            for i in range(pieces[piece], pieces[piece + 1]):
                offset = values[i] - values[pieces[piece]]
                weight += weights[i]
                offsets += weights[i] * offset
                squares += weights[i] * offset * offset
                self.totals[i + piece + 1] = Moments(weight, offsets, squares)

    def solve(self, double penalty):
        """The edges of the best segments, from 0 to the number of values, and their WCSS."""
        cdef list edges = [0]
        cdef int64_t piece, first, end, n_before
        cdef double wcss = 0
        cdef const Moments *totals
        for piece in range(len(self.pieces) - 1):
            first, end = self.pieces[piece], self.pieces[piece + 1] - self.pieces[piece]
            totals, n_before = self.totals + first + piece, len(edges)
            with nogil:
                self.solve_piece(totals, end, penalty)
            while end:
                edges.append(first + end)
                wcss += segment_wcss(totals, self.starts[end], end)
                end = self.starts[end]
            edges[n_before:] = reversed(edges[n_before:])
        return np.array(edges), wcss

    cdef inline bint beats(
        self, const Moments *totals, int64_t start, int64_t rival, int64_t end
    ) noexcept nogil:
        return (self.least[start] + segment_wcss(totals, start, end)
                < self.least[rival] + segment_wcss(totals, rival, end))

    cdef int solve_piece(self, const Moments *totals, int64_t n, double penalty) except -1 nogil:
        cdef int64_t head = 0, tail = 0, end, low, high, step, rival
        self.least[0], self.queue[0], self.takeovers[0] = 0, 0, 1
        for end in range(1, n + 1):
            if end % (1 << 19) == 0:
                raise_signals()
            while head < tail and self.takeovers[head + 1] <= end:
                head += 1
            rival = self.starts[end] = self.queue[head]
            self.least[end] = self.least[rival] + segment_wcss(totals, rival, end) + penalty
            if end == n or not self.beats(totals, end, self.queue[tail], n):
                continue
            while self.takeovers[tail] > end and self.beats(
                totals, end, self.queue[tail], self.takeovers[tail]
            ):
                tail -= 1
            # Takeovers lie close together, so gallop from the last before halving.
            rival, low, step = self.queue[tail], max(self.takeovers[tail], end), 1
            while low + step < n and not self.beats(totals, end, rival, low + step):
                low, step = low + step, 2 * step
            high = min(low + step, n)
            while high - low > 1:
                if self.beats(totals, end, rival, (low + high) // 2):
                    high = (low + high) // 2
                else:
                    low = (low + high) // 2
            tail += 1
            self.queue[tail], self.takeovers[tail] = end, high
        return 0
