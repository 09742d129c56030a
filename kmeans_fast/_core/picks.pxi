# Some rows of a sparse matrix, without a copy of their entries.

@cython.final
cdef class Picks:
    """Stands for the matrix in `Rows`, which must keep the parent's metric and type."""

    cdef readonly object data, indices, starts, ends
    cdef readonly tuple shape
    cdef readonly int64_t size
    cdef Source parent
    cdef const int64_t[::1] chosen

    def __init__(self, Source parent, const int64_t[::1] chosen):
        self.parent, self.chosen, self.shape = parent, chosen, (len(chosen), parent.d)
        self.data, self.indices = parent.entries[:2]
        self.starts, self.ends = np.empty((2, len(chosen)), "i8")
        cdef int64_t[::1] starts = self.starts, ends = self.ends
        cdef int64_t i
        for i in range(len(chosen)):
            starts[i], ends[i] = parent.whole.starts[chosen[i]], parent.whole.ends[chosen[i]]
            self.size += ends[i] - starts[i]

    cdef bint copy_lengths(self, double *factors, double *sq_lengths) noexcept:
        """Returns whether a row is blank."""
        cdef bint has_blank = False
        cdef int64_t i
        for i in range(len(self.chosen)):
            sq_lengths[i] = self.parent.whole.sq_lengths[self.chosen[i]]
            if factors != NULL:
                factors[i] = self.parent.whole.factors[self.chosen[i]]
                has_blank |= factors[i] == 0
        return has_blank
