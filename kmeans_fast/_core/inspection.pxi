# Views into an engine that a fit does not need: for the sweep's criteria, and for teaching.

cdef enum:
    RADIUS_BLOCK = 512

cdef struct Radii:
    void *engine
    const int32_t *counting
    double *sums  # per shard, `stride` apart
    int64_t n_shards, stride


def mean_radii(Engine engine):
    """Each cluster's weighted mean distance, not squared, from its rows to its centre."""
    cdef Rows rows = engine.rows
    cdef Arena arena = Arena()
    # Cut by the shape alone, so that every thread count adds in the same order.
    cdef int64_t n_shards = clamp(rows.n // max(2 * RADIUS_BLOCK, engine.k), 1, MOST_SHARDS)
    cdef int64_t stride = round_up(engine.k, CACHE_LINE // sizeof(double)), shard, cluster
    cdef Radii job = Radii(
        <void *>engine, arena.counting(RADIUS_BLOCK),
        <double *>arena.zeros(n_shards * stride, sizeof(double)), n_shards, stride,
    )
    radii = np.zeros(engine.k)
    cdef double *out = <double *>address_of(radii)
    with nogil:
        rows.team.run(radii_task, &job, n_shards, rows.team.size_for(rows.n * (rows.d + 16) / 2.0))
        for cluster in range(engine.k):
            for shard in range(n_shards):
                out[cluster] += job.sums[shard * stride + cluster]
            if out[cluster]:
                out[cluster] /= engine.sums.clusters[cluster].weight
    return radii


cdef void radii_task(void *job, int64_t shard, int worker) noexcept nogil:
    add_radii(<Engine>(<Radii *>job).engine, <Radii *>job, shard)


cdef void add_radii(Engine engine, const Radii *job, int64_t shard) noexcept nogil:
    cdef int64_t first = engine.rows.n * shard // job.n_shards, count, i
    cdef int64_t end = engine.rows.n * (shard + 1) // job.n_shards
    cdef double *sums = job.sums + shard * job.stride
    cdef double[RADIUS_BLOCK] squares
    cdef const int32_t *labels
    cdef kf_rows view
    while first < end:
        count, labels = min(RADIUS_BLOCK, end - first), engine.assigner.labels + first
        view = engine.rows.view(engine.rows.row(first))
        engine.rows.kernels.distances(&view, job.counting, engine.centers, labels, count, squares)
        for i in range(count):
            squares[i] = sqrt(squares[i])
        for i in range(count):
            sums[labels[i]] += engine.rows.weight(first + i) * squares[i]
        first += count


def update_once(Engine engine):
    """The update step alone, with empty clusters refilled. Returns whether a centre moved."""
    cdef bint moved
    with nogil:
        if engine.count_empty():
            refill_empty(engine.assigner, engine.sums, engine.centers)
        moved = engine.update()
    return moved
