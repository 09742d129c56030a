# A split whose spare half joins another cluster, so that no centre has to be freed.


def regrouped(Engine engine, gains, halves):
    """The centres after the best split, or None unless giving one half away is sure to pay.

    With few clusters, a far group's own may be the only one that is cheap to merge. `gains` and
    `halves` are as a survey gives them, but one half may be the cluster's centre.
    """
    cdef Rows rows = engine.rows
    cdef Arena arena = Arena()
    cdef const Cluster *clusters = engine.sums.clusters
    cdef const double *gain_data = <const double *>address_of(gains)
    cdef int64_t k = engine.k, size = rows.center_bytes, split = index_of_max(gain_data, k)
    cdef const char *pair = <const char *>address_of(halves) + 2 * split * size
    cdef const int32_t *zeros = <int32_t *>arena.zeros(k, sizeof(int32_t))
    cdef const int32_t *ids = arena.counting(k)
    cdef double *costs = arena.doubles(2 * k)
    cdef int side
    for side in range(2):
        rows.measure_centers(pair + side * size, zeros, engine.centers, ids, k, costs + side * k)

    # The farther half is the lighter, and its mass follows from the gain.
    cdef int light = costs[k + split] > costs[split]
    cdef double far = rows.distance_of(costs[light * k + split])
    cdef double gap = far + rows.distance_of(costs[(1 - light) * k + split])
    if not 0 < gap < INFINITY:
        return None
    cdef double[2] masses
    masses[light] = min(
        gain_data[split] / (gap if rows.measure == MANHATTAN else rows.unit * far * gap),
        clusters[split].mass / 2,
    )
    masses[1 - light] = clusters[split].mass - masses[light]

    cdef double least = gain_data[split], cost, share = 0
    cdef int64_t other, heir = -1, given = 0
    for side in range(2):
        for other in range(k):
            cost = price(rows, costs[side * k + other], masses[side], clusters[other].mass)
            if cost < least and other != split:
                least, heir, given = cost, other, side
                share = masses[side] / (masses[side] + clusters[other].mass)
    if heir < 0:
        return None
    centers = engine.copy_centers()
    centers[heir] += share * (halves[split, given] - centers[heir])
    centers[split] = halves[split, 1 - given]
    return centers
