# Empty clusters take the rows that are farthest from their centres.

ctypedef pair[double, int64_t] Farness  # a squared distance and minus the row, so first rows win


cdef int refill_empty(Assigner assigner, Sums sums, const char *centers) except -1 with gil:
    """Relabel one row for each empty cluster, as long as distinct rows are left to take."""
    cdef Arena arena = Arena()
    cdef int64_t n = assigner.rows.n, row_bytes = assigner.rows.center_bytes
    cdef double *squares = arena.doubles(n)
    cdef Farness *heap = <Farness *>arena.take(n, sizeof(Farness))
    cdef int64_t *taken = <int64_t *>arena.take(sums.k, sizeof(int64_t))
    cdef int64_t n_heap = 0, n_taken = 0, row, other
    cdef int32_t empty = 0
    cdef Cluster *donor
    with nogil:
        assigner.measure(centers, squares)
        for row in range(n):
            if squares[row] > 0 and assigner.rows.weight(row) > 0:
                heap[n_heap].first, heap[n_heap].second = squares[row], -row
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
            # A copy of a row already taken would only leave another cluster empty.
            other = n_taken - 1
            while other >= 0 and squares[taken[other]] == squares[row] and memcmp(
                assigner.rows.row(taken[other]), assigner.rows.row(row), row_bytes
            ):
                other -= 1
            donor = sums.clusters + assigner.labels[row]
            if other >= 0 and squares[taken[other]] == squares[row] or donor.n_weighted_rows < 2:
                continue
            donor.n_weighted_rows -= 1
            assigner.relabel(row, empty)
            taken[n_taken] = row
            n_taken += 1
            empty += 1
        sums.follow_labels()
    return 0
