# Empty clusters take the rows that are farthest from their centres.

ctypedef pair[double, int64_t] Farness  # a cost and minus the row, so that first rows win


cdef int refill_empty(Assigner assigner, Sums sums, int32_t *labels) except -1 with gil:
    """Relabel one row for each empty cluster, as long as distinct rows are left to take."""
    cdef Arena arena = Arena()
    cdef Rows rows = assigner.rows
    cdef double *costs = arena.doubles(rows.n)
    cdef double noise = 4 * rows.resolution * rows.resolution
    cdef Farness *heap = <Farness *>arena.take(rows.n, sizeof(Farness))
    cdef double *taken_costs = arena.doubles(sums.k)
    cdef char *taken = <char *>arena.take(sums.k, rows.center_bytes)
    cdef kf_norm *norms = rows.room_for_norms(arena, sums.k)
    cdef int64_t n_heap = 0, row
    cdef int32_t empty = 0, n_taken = 0, other, first = 0
    cdef double gap
    cdef kf_rows view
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
            view, other, gap = rows.block(row, 0), n_taken - 1, INFINITY
            while other >= 0 and taken_costs[other] == costs[row] and gap > noise:
                rows.kernels.distances(&view, &first, kf_points(taken, norms), &other, 1, &gap)
                other -= 1
            if gap <= noise:
                continue
            rows.copy_row(row, taken + n_taken * rows.center_bytes)
            rows.points(taken + n_taken * rows.center_bytes, 1, norms + n_taken * rows.is_sparse)
            donor.n_weighted_rows -= 1
            assigner.relabel(row, empty)
            labels[row], taken_costs[n_taken] = empty, costs[row]
            n_taken += 1
            empty += 1
        sums.follow_labels()
    return 0
