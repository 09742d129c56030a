# The distance from every row to every centre.

cdef struct Transform:
    void *rows
    const void *slabs
    char *out
    int64_t k, block_size


def transform(Rows rows, centers, out):
    """Fill `out`, which has the centres' type and shape (n_samples, n_clusters)."""
    cdef int64_t k = len(centers), d = rows.d
    cdef int item = rows.center_item
    cdef const void *values = address_of(centers)
    cdef void *slabs = rows.arena.take(round_up(k, KF_SLAB_CENTERS), rows.center_bytes)
    cdef int64_t block_size = round_up(
        clamp((1 << 17) // max(rows.center_bytes, k * item), 32, 1024), 4
    )
    cdef Transform job = Transform(<void *>rows, slabs, <char *>address_of(out), k, block_size)
    with nogil:
        fill_slabs(slabs, values, k, d, item)
        rows.team.run(transform_task, &job, ceil_div(rows.n, block_size),
                      rows.team.size_for(rows.n * (k + 4) * (d + 8) / 8.0))


cdef void fill_slabs(void *out, const void *points, int64_t k, int64_t d, int item) noexcept nogil:
    """Spare lanes repeat the last point, so that they hold ordinary numbers."""
    cdef int64_t point, lane, j
    for point in range(round_up(k, KF_SLAB_CENTERS)):
        lane = point % KF_SLAB_CENTERS
        for j in range(d):
            set_value(out, (point - lane) * d + j * KF_SLAB_CENTERS + lane, item,
                      value_at(points, min(point, k - 1) * d + j, item))


cdef void transform_task(void *job, int64_t block, int worker) noexcept nogil:
    transform_block(<Rows>(<Transform *>job).rows, <Transform *>job, block)


cdef void transform_block(Rows rows, const Transform *job, int64_t block) noexcept nogil:
    cdef int64_t first = block * job.block_size
    cdef kf_rows view = rows.view(rows.row(first))
    if not rows.kernels.transform(&view, min(job.block_size, rows.n - first), job.slabs, job.k,
                                  job.out + first * job.k * rows.center_item):
        rows.team.report_out_of_range()
