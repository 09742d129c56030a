# The distance from every row to every centre.

cdef struct Transform:
    void *rows
    const char *centers
    char *slabs
    kf_norm *norms
    char *out
    int64_t k, block_size


def transform(Rows rows, centers, out):
    """Fill `out`, which has the centres' type and shape (n_samples, n_clusters)."""
    cdef Arena arena = Arena()
    cdef int64_t k = len(centers), n_slabs = ceil_div(k, KF_SLAB_CENTERS)
    cdef int64_t block_size = round_up(
        clamp((1 << 17) // (max(<int64_t>rows.work, k) * rows.center_item), 32, 1024), 4
    )
    centers = rows.as_centers(centers)
    cdef Transform job = Transform(
        <void *>rows, <const char *>address_of(centers),
        <char *>arena.take(n_slabs * KF_SLAB_CENTERS, rows.center_bytes),
        rows.room_for_norms(arena, k), <char *>address_of(out), k, block_size,
    )
    cdef double cycles = rows.n * (k + 4) * (rows.work + 8) / 8
    if cycles + 2 * n_slabs * KF_SLAB_CENTERS * rows.d < BRIEF_WORK:
        run_transform(rows, &job, cycles)
    else:
        with nogil:
            run_transform(rows, &job, cycles)


cdef int run_transform(Rows rows, Transform *job, double cycles) except -1 nogil:
    rows.team.run(slab_task, job, ceil_div(job.k, KF_SLAB_CENTERS),
                  rows.team.size_for(2.0 * job.k * rows.d))
    return rows.team.run(
        transform_task, job, ceil_div(rows.n, job.block_size), rows.team.size_for(cycles)
    )


cdef kf_points fill_slab(
    Rows rows, const void *points, int64_t count, void *slab, kf_norm *norms
) noexcept nogil:
    if rows.center_item == 4:
        transpose_slab(<const float *>points, count, rows.d, <float *>slab)
    else:
        transpose_slab(<const double *>points, count, rows.d, <double *>slab)
    return kf_points(slab, rows.points(points, count, norms).norms)


cdef void transpose_slab(const real *points, int64_t count, int64_t d, real *slab) noexcept nogil:
    """Spare lanes repeat the last point, so that they hold ordinary numbers."""
    cdef int64_t run, lane, j
    for run in range(ceil_div(d, 64)):  # short enough to stay in the first-level cache
        for lane in range(KF_SLAB_CENTERS):
            for j in range(64 * run, min(64 * run + 64, d)):
                slab[j * KF_SLAB_CENTERS + lane] = points[min(lane, count - 1) * d + j]


cdef void slab_task(void *job, int64_t slab, int worker) noexcept nogil:
    cdef const Transform *given = <Transform *>job
    cdef int64_t first = slab * KF_SLAB_CENTERS, start = first * (<Rows>given.rows).center_bytes
    fill_slab(<Rows>given.rows, given.centers + start, min(KF_SLAB_CENTERS, given.k - first),
              given.slabs + start, given.norms + first * (given.norms != NULL))


cdef void transform_task(void *job, int64_t block, int worker) noexcept nogil:
    cdef const Transform *given = <Transform *>job
    cdef int64_t first = block * given.block_size
    transform_block(
        <Rows>given.rows, first, min(given.block_size, (<Rows>given.rows).n - first),
        kf_points(given.slabs, given.norms), given.k,
        given.out + first * given.k * (<Rows>given.rows).center_item, worker,
    )


cdef void transform_block(
    Rows rows, int64_t first, int64_t count, kf_points slabs, int64_t k, char *out, int worker
) noexcept nogil:
    cdef kf_rows view = rows.block(first, worker)
    cdef int64_t i
    if not rows.kernels.transform(&view, count, slabs, k, out):
        rows.team.report_out_of_range()
    for i in range(count if rows.measure == COSINE else 0):
        if rows.center_item == 4:
            chords_to_cosines(<float *>out + i * k, k, rows.is_blank(first + i))
        else:
            chords_to_cosines(<double *>out + i * k, k, rows.is_blank(first + i))


cdef inline void chords_to_cosines(real *values, int64_t count, bint is_blank) noexcept nogil:
    cdef int64_t i
    cdef real half = 0.5, most = 2
    for i in range(count):
        values[i] = 1 if is_blank else min(half * values[i] * values[i], most)
