# Assignments so small that making an Assigner would take longer than doing them.

cdef enum:
    BRIEF_ROWS = 1024  # at a time


cdef struct BriefPass:
    const kf_kernels *kernels
    kf_rows rows
    int64_t n
    const void *centers
    int32_t k
    int32_t *labels
    double *costs
    int64_t step


cdef void brief_task(void *context, int64_t index, int worker) noexcept nogil:
    cdef const BriefPass *job = <BriefPass *>context
    cdef int32_t[BRIEF_ROWS] unsettled
    cdef int64_t first = index * job.step
    cdef kf_rows block = job.rows
    block.data = <const char *>block.data + first * block.row_bytes
    if job.kernels.nearest(
        &block, min(job.step, job.n - first), job.centers, job.k, job.labels + first,
        job.costs + first if job.costs else job.costs, unsettled,
    ):
        job.labels[first] = -1


cdef bint label_briefly(BriefPass *job, int n_threads) noexcept nogil:
    """Returns False if a cost is out of range, which only an Assigner can settle."""
    job.step = min(round_up(ceil_div(job.n, n_threads), KF_TILE_ROWS), BRIEF_ROWS)
    cdef int64_t n_tasks = ceil_div(job.n, job.step), index
    kf_parallel_for(brief_task, job, n_tasks, n_threads)
    for index in range(n_tasks):
        if job.labels[index * job.step] < 0:
            return False
    return True


def assign_briefly(X, centers, metric, n_threads, count_threads, bint measured):
    """The labels, paired with the costs if `measured`; or None, unless the job is small and plain.

    Nothing need be checked: whatever is wrong gives None.
    """
    cdef BriefPass job
    cdef kf_rows points
    cdef int64_t k
    cdef int item = view_matrix(X, &job.rows, &job.n)
    if not (
        item and are_usual(metric, n_threads) and view_matrix(centers, &points, &k) == item
        and points.n_features == job.rows.n_features
    ):
        return None
    cdef double cycles = job.n * direct_cycles(points.n_features, item, k)
    if cycles > BRIEF_WORK or not suits_direct_pass(job.n, points.n_features, item, k, measured):
        return None
    labels, costs = empty_array(job.n, INT32), empty_array(job.n) if measured else None
    job.kernels = kernels_for(item) + <int>KF_EUCLIDEAN
    job.centers, job.k, job.labels = points.data, k, <int32_t *>address_of(labels)
    job.costs = <double *>(address_of(costs) if measured else NULL)
    cdef int wanted = <int>(cycles / WORK_PER_THREAD)
    if not label_briefly(&job, min(wanted, <int>count_threads(n_threads)) if wanted > 1 else 1):
        return None
    return (labels, costs) if measured else labels
