# Empty clusters take the rows that are farthest from their centres.

ctypedef pair[double, int64_t] Farness  # a cost and minus the row, so that first rows win


cdef int refill_empty(Assigner assigner, Sums sums, int32_t *labels) except -1 with gil:
    """Relabel one row for each empty cluster, as long as distinct rows are left to take."""
    cdef Arena arena = Arena()
    cdef Rows rows = assigner.rows
    cdef double *costs = arena.doubles(rows.n)
    cdef double noise = 4 * rows.resolution * rows.resolution
    cdef Farness *heap = <Farness *>arena.take(rows.n, sizeof(Farness))
    cdef int64_t *taken = <int64_t *>arena.take(sums.k, sizeof(int64_t))
    cdef char *copies = <char *>arena.take(2, rows.center_bytes)
    cdef int64_t n_heap = 0, n_taken = 0, row, other
    cdef int32_t empty = 0
    cdef Cluster *donor
    with nogil:
        assigner.measure(costs)
        for row in range(rows.n):
            if costs[row] > noise and rows.weight(row) > 0 and labels[row] >= 0:
                heap[n_heap].first, heap[n_heap].second = costs[row], -row
                n_heap += 1
        make_heap(heap, heap + n_heap)
        while n_heap:
            while empty < sums.k and sums.clusters[empty].n_weighted_rows:
                empty += 1
            if empty == sums.k:
                break
            pop_heap(heap, heap + n_heap)
            n_heap -= 1
            row = -heap[n_heap].second
            donor = sums.clusters + labels[row]
            if donor.n_weighted_rows < 2:
                continue
            # A copy of a row already taken would only leave another cluster empty.
            other = n_taken - 1
            while other >= 0 and costs[taken[other]] == costs[row] and rows_differ(
                rows, taken[other], row, copies
            ):
                other -= 1
            if other >= 0 and costs[taken[other]] == costs[row]:
                continue
            donor.n_weighted_rows -= 1
            assigner.relabel(row, empty)
            labels[row], taken[n_taken] = empty, row
            n_taken += 1
            empty += 1
        sums.follow_labels()
    return 0


cdef bint rows_differ(Rows rows, int64_t row, int64_t other, char *copies) noexcept nogil:
    rows.copy_row(row, copies)
    rows.copy_row(other, copies + rows.center_bytes)
    return memcmp(copies, copies + rows.center_bytes, rows.center_bytes) != 0
