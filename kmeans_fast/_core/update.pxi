# The update step: each centre moves to the point that costs its cluster least.

@cython.final
cdef class Updater:
    """That point is the mean, its direction for cosine, or the medians for Manhattan distance."""

    cdef Rows rows
    cdef Sums sums
    cdef Medians medians
    cdef Arena arena
    cdef char *centers
    cdef int n_threads
    cdef double *goals  # per thread
    cdef double *shifts  # per centre: its squared move in the last update, or -1 for none

    @staticmethod
    cdef Updater create(Sums sums, char *centers):
        cdef Updater self = Updater.__new__(Updater)
        self.rows, self.sums, self.centers, self.arena = sums.rows, sums, centers, Arena()
        if self.rows.measure == MANHATTAN:
            self.medians = Medians.create(sums)
        self.n_threads = min(self.rows.team.size_for(2.0 * sums.k * self.rows.d), sums.k)
        self.goals = self.arena.doubles(self.n_threads * (self.rows.d + CACHE_LINE // 8))
        self.shifts = self.arena.doubles(sums.k)
        return self

    cdef int run(self) except -1 nogil:
        """Returns whether any centre moved."""
        cdef int32_t cluster, k = self.sums.k
        if self.medians is not None:
            self.medians.run()
        self.rows.team.run(
            update_task, <void *>self, ceil_div(k, self.rows.centers_per_task()), self.n_threads
        )
        for cluster in range(k):
            if self.shifts[cluster] >= 0:
                return True
        return False

    cdef void update_some(self, int64_t task, int worker) noexcept nogil:
        cdef int64_t cluster, step = self.rows.centers_per_task()
        cdef double *goal = self.goals + worker * (self.rows.d + CACHE_LINE // 8)
        for cluster in range(task * step, min((task + 1) * step, self.sums.k)):
            self.shifts[cluster] = -1
            if self.sums.clusters[cluster].changed and self.find_goal(cluster, goal):
                self.move_center(cluster, goal)
            self.sums.clusters[cluster].changed = False

    cdef bint find_goal(self, int64_t cluster, double *goal) noexcept nogil:
        """Returns False if no point is better than another."""
        if self.sums.clusters[cluster].n_weighted_rows == 0:
            return False
        if self.medians is not None:
            memcpy(goal, self.medians.values + cluster * self.rows.d, self.rows.d * sizeof(double))
            return True
        self.sums.write_mean(cluster, goal)
        return self.rows.measure != COSINE or make_unit(goal, self.rows.d, 0)

    cdef void move_center(self, int64_t cluster, const double *goal) noexcept nogil:
        cdef char *center = self.centers + cluster * self.rows.center_bytes
        cdef double shift
        if self.rows.center_item == 4:
            shift = sq_shift(<const float *>center, goal, self.rows.d)
        else:
            shift = sq_shift(<const double *>center, goal, self.rows.d)
        # Rows that differ only in length would otherwise pass a centre back and forth for ever.
        if not shift <= self.rows.resolution * self.rows.resolution:
            store_values(goal, self.rows.d, center, self.rows.center_item)
            self.shifts[cluster] = shift


cdef void update_task(void *updater, int64_t task, int worker) noexcept nogil:
    (<Updater>updater).update_some(task, worker)


cdef inline double sq_shift(const real *center, const double *goal, int64_t d) noexcept nogil:
    """To the goal as it will be stored. Zero only if that is where the centre is."""
    cdef double[4] sums = [0, 0, 0, 0]
    cdef double gap
    cdef int64_t i, j
    for i in range(d // 4):
        for j in range(4):
            gap = <double><real>goal[4 * i + j] - center[4 * i + j]
            sums[j] += gap * gap
    for j in range(d - d % 4, d):
        gap = <double><real>goal[j] - center[j]
        sums[0] += gap * gap
    gap = (sums[0] + sums[1]) + (sums[2] + sums[3])
    for j in range(d if gap == 0 else 0):
        if <real>goal[j] != center[j]:
            return DBL_MIN
    return gap


cdef int update_afresh(Updater updater, double *sizes) except -1 nogil:
    """Set every centre, to NaN where a cluster has none, and `sizes` to the clusters' weights."""
    cdef int64_t k = updater.sums.k, size = updater.rows.center_bytes, i
    cdef const int32_t *labels = updater.sums.labels
    memset(updater.centers, 0, k * size)
    memset(sizes, 0, k * sizeof(double))
    # A member anchors each cluster. One that is missed here only costs a refresh.
    for i in range(0 if updater.rows.is_sparse else min(updater.rows.n, 64 * k)):
        if labels[i] >= 0 and sizes[labels[i]] == 0:
            sizes[labels[i]] = 1
            updater.rows.copy_row(i, updater.centers + labels[i] * size)
    updater.sums.restart(updater.centers)
    updater.sums.follow_labels()
    memset(updater.centers, 0xff, k * size)
    updater.run()
    for i in range(k):
        sizes[i] = updater.sums.clusters[i].weight
    return 0


def update(Rows rows, labels, centers, sizes):
    cdef const int32_t *label_data = <const int32_t *>address_of(labels)
    cdef Sums sums = Sums.create(rows, len(centers), label_data, rows.weight_data)
    cdef Updater updater = Updater.create(sums, <char *>address_of(centers))
    cdef double *size_data = <double *>address_of(sizes)
    if rows.n * (rows.work + 16) + sums.k * rows.d < BRIEF_WORK:
        update_afresh(updater, size_data)
    else:
        with nogil:
            update_afresh(updater, size_data)


def update_briefly(X, labels, k, metric, n_threads):
    """The centres and sizes; or None, unless the job is plain and too small for a second thread.

    Nothing need be checked: whatever is wrong gives None.
    """
    cdef kf_rows view
    cdef int64_t n
    if not (
        view_matrix(X, &view, &n) and are_usual(metric, n_threads) and type(k) is int and 0 < k <= n
        and n * (view.n_features + 16) < BRIEF_WORK / 2 and type(labels) is DENSE
    ):
        return None
    cdef Rows rows = Rows.__new__(Rows)
    rows.open(X, 1, None, False, "euclidean")
    cdef int32_t *own = rows.arena.ints(n)
    if not copy_labels(labels, n, k, own):
        return None
    centers, sizes = empty_array((k, rows.d), rows.dtype), empty_array(k)
    cdef Updater updater = Updater.create(
        Sums.create(rows, k, own, NULL), <char *>address_of(centers)
    )
    rows.team.silent, rows.team.next_check = True, INFINITY
    update_afresh(updater, <double *>address_of(sizes))
    return None if rows.team.stopped.load() else (centers, sizes)
