# The step of running means. It takes a cluster at a time, since with few rows to a cluster
# `update` would spend most of its time on its tables of k by d sums.

cdef enum:
    BLEND_ROWS = 256  # handed to the kernel at a time


@cython.final
cdef class Blender:
    cdef Rows rows
    cdef Arena arena
    cdef int64_t k, width, stride
    cdef const char *centers
    cdef char *blended
    cdef const double *shares
    cdef int64_t *members  # the rows, by cluster
    cdef int64_t *firsts  # of each cluster in `members`, and then the end
    cdef double *buffers  # per thread: an anchor, a kf_tally and the sum of offsets

    cdef int sort_rows(self, const int32_t *labels) except -1:
        self.members = <int64_t *>self.arena.take(self.rows.n, sizeof(int64_t))
        self.firsts = <int64_t *>self.arena.zeros(self.k + 2, sizeof(int64_t))
        cdef int64_t *firsts = self.firsts
        cdef int64_t i
        for i in range(self.rows.n):
            firsts[labels[i] + 2] += 1
        for i in range(2, self.k + 1):
            firsts[i] += firsts[i - 1]
        for i in range(self.rows.n):
            self.members[firsts[labels[i] + 1]] = i
            firsts[labels[i] + 1] += 1
        return 0

    cdef void add_members(self, int64_t cluster, double *anchor, int worker) noexcept nogil:
        cdef int32_t[BLEND_ROWS] picks, labels, summed_labels
        cdef double[BLEND_ROWS] weights
        cdef int32_t n_anchor_columns = 0, count
        cdef kf_sums sums = kf_sums(anchor, anchor + self.width, self.width, &weights[0],
                                    &labels[0], &summed_labels[0], NULL, &n_anchor_columns, 0, 0, 1)
        cdef int64_t place = self.firsts[cluster], end = self.firsts[cluster + 1], first, row
        cdef kf_rows view
        while place < end:
            first, count = self.members[place], 0
            while place < end and count < BLEND_ROWS and self.members[place] - first < INT32_MAX:
                row = self.members[place]
                picks[count], weights[count] = row - first, self.rows.weight(row)
                labels[count], summed_labels[count] = 0, -1
                place, count = place + 1, count + 1
            view = self.rows.block(first, worker)
            self.rows.kernels.move_rows(&view, picks, count, &sums)

    cdef bint blend(self, int64_t cluster, int worker) noexcept nogil:
        """Returns False if the cluster's rows have no mean, or their directions cancel."""
        cdef int64_t d = self.rows.d, size = self.rows.center_bytes, j
        cdef int item = self.rows.center_item
        cdef const char *center = self.centers + cluster * size
        cdef double *anchor = self.buffers + worker * self.stride
        cdef kf_tally *tally = <kf_tally *>(anchor + self.width)
        cdef double *values = anchor + self.width + TALLY_DOUBLES
        cdef bint is_cosine = self.rows.measure == COSINE
        cdef bint is_anchored = not (self.rows.is_sparse or is_cosine)
        if is_anchored:
            load_values(center, item, d, anchor)
        memset(tally, 0, (TALLY_DOUBLES + self.width) * sizeof(double))
        self.add_members(cluster, anchor, worker)
        if tally.entered.weight == 0 or is_cosine and not make_unit(values, d, 0):
            return False
        cdef double share = self.shares[cluster], kept = 1 if is_anchored else 1 - share
        cdef double rate = share if is_cosine else share / tally.entered.weight
        for j in range(d):
            values[j] = kept * value_at(center, j, item) + rate * values[j]
        if is_cosine and not make_unit(values, d, 0):
            return False
        store_values(values, d, self.blended + cluster * size, item)
        if not are_finite(self.blended + cluster * size, d, item):
            self.rows.team.report_out_of_range()
        return True

    cdef void blend_some(self, int64_t task, int worker) noexcept nogil:
        cdef int64_t step = self.rows.centers_per_task(), size = self.rows.center_bytes, cluster
        for cluster in range(task * step, min((task + 1) * step, self.k)):
            if self.shares[cluster] == 0 or not self.blend(cluster, worker):
                memcpy(self.blended + cluster * size, self.centers + cluster * size, size)


cdef void blend_task(void *blender, int64_t task, int worker) noexcept nogil:
    (<Blender>blender).blend_some(task, worker)


def blended(Rows rows, labels, centers, shares):
    """Each centre moved its share of the way to the mean of its rows, or to their direction."""
    cdef Blender job = Blender.__new__(Blender)
    result = empty_array(centers.shape, rows.dtype)
    job.rows, job.arena, job.k, job.width = rows, Arena(), len(centers), round_up(rows.d, 4)
    job.centers, job.blended = <const char *>address_of(centers), <char *>address_of(result)
    job.shares = <const double *>address_of(shares)
    job.sort_rows(<const int32_t *>address_of(labels))
    cdef int64_t n_tasks = ceil_div(job.k, rows.centers_per_task())
    cdef int n_threads = min(
        rows.team.size_for(rows.n * (rows.work + 16) / 2 + job.k * rows.d), n_tasks
    )
    job.stride = round_up(2 * job.width + TALLY_DOUBLES, CACHE_LINE // sizeof(double))
    job.buffers = <double *>job.arena.zeros(n_threads * job.stride, sizeof(double))
    with nogil:
        rows.team.run(blend_task, <void *>job, n_tasks, n_threads)
    return result
