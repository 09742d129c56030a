# Rows counted along the line through two centres, from 0 at the first to 1 at the second.


def level_centers(centers, int32_t first, int32_t second, double reach):
    """The first centre, then those within `reach` of the middle, slid along the line to 0."""
    cdef int64_t k = centers.shape[0], d = centers.shape[1], count = 1, other, j
    level = empty_array((k + 1, d))
    cdef const double *points = <const double *>address_of(centers)
    cdef const double *origin = points + first * d
    cdef double *out = <double *>address_of(level)
    cdef double *axis = out + k * d
    cdef double *moved
    for j in range(d):
        out[j], axis[j] = origin[j], points[second * d + j] - origin[j]
    cdef double square = weighted_sum(axis, axis, d), place
    for other in range(k):
        moved = out + count * d
        for j in range(d):
            moved[j] = points[other * d + j] - origin[j]
        place = weighted_sum(moved, axis, d) / square
        if fabs(place - 0.5) < reach and other != first and other != second:
            for j in range(d):
                moved[j] = points[other * d + j] - place * axis[j]
            count += 1
    return level[:count]


def count_along(
    Rows rows, nearest, labels, weights, centers, sizes, int32_t first, int32_t second,
    int n_steps, int margin,
):
    """The weight of the rows whose `nearest` is 0, in bins between the centres and beyond each.

    A row pulls its centre, and so the line, towards itself. With many features that alone would
    dig a valley, so the pull is taken back. `rows` is a float64 sample of clusters of `sizes`.
    """
    cdef Arena arena = Arena()
    cdef const int32_t *nearest_data = <const int32_t *>address_of(nearest)
    cdef const int32_t *label_data = <const int32_t *>address_of(labels)
    cdef const double *weight_data = <double *>(NULL if weights is None else address_of(weights))
    cdef int32_t *picks = arena.ints(2 * rows.n)  # each row twice, once for each centre
    cdef int32_t *sides = arena.ints(2 * rows.n)
    cdef int32_t count = 0, row, i
    for row in range(rows.n):
        picks[count], picks[count + 1], sides[count], sides[count + 1] = row, row, 0, 1
        count += 2 * (nearest_data[row] == 0)

    pair = centers.take((first, second), 0)
    cdef const char *ends = <const char *>address_of(pair)
    cdef double *squares = arena.doubles(count)
    cdef int32_t[2] both = [0, 1]
    cdef kf_norm[2] norms
    cdef kf_rows view = rows.block(0, 0)
    cdef double gap, place
    rows.measure_centers(ends, &both[0], ends, &both[1], 1, &gap)
    rows.kernels.distances(&view, picks, rows.points(ends, 2, norms), sides, count, squares)

    cdef double inverse = 1 / gap
    cdef double pull = 1 / <double>(sizes[first] - 1 or INFINITY)
    cdef double push = 1 / <double>(sizes[second] - 1 or INFINITY)
    cdef int n_bins = n_steps + 2 * margin
    counts = np.zeros(n_bins)
    cdef double *count_data = <double *>address_of(counts)
    for i in range(0, count, 2):
        row, place = picks[i], 0.5 + 0.5 * (squares[i] - squares[i + 1]) * inverse
        place += (squares[i] * inverse - place * place) * (
            (label_data[row] == first) * pull - (label_data[row] == second) * push
        )
        place = place * n_steps + margin
        if 0 < place < n_bins:
            count_data[<int>place] += weight_data[row] if weight_data else 1
    return counts
