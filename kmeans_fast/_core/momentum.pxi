# Lloyd's iteration crawls along shallow valleys. A centre that keeps its heading is sent ahead of
# its mean (Nesterov 1983), and starts again from rest when it turns (O'Donoghue and Candès 2015).

cdef enum:
    LEAST_ROWS_FOR_MOMENTUM = 100  # a smaller cluster's mean moves in jumps, a row at a time


@cython.final
cdef class Momentum:
    """For means alone. A step that raises WCSS is taken back, so WCSS still only falls."""

    cdef Sums sums
    cdef Arena arena
    cdef char *centers
    cdef char *means  # as of the last step that stands
    cdef char *sent  # where the centres were sent from there
    cdef int32_t *streaks  # per centre: steps on its present heading
    cdef double scatter  # about those means
    cdef bint is_running

    @staticmethod
    cdef Momentum create(Sums sums, char *centers):
        """None if the metric or the clusters' sizes do not suit."""
        cdef int64_t n_rows = 0, index
        for index in range(sums.k):
            n_rows += sums.clusters[index].n_weighted_rows
        if sums.rows.measure != EUCLIDEAN or n_rows < LEAST_ROWS_FOR_MOMENTUM * <int64_t>sums.k:
            return None
        cdef Momentum self = Momentum.__new__(Momentum)
        self.sums, self.centers, self.arena = sums, centers, Arena()
        self.means = <char *>self.arena.take(sums.k, sums.rows.center_bytes)
        self.sent = <char *>self.arena.take(sums.k, sums.rows.center_bytes)
        self.streaks = self.arena.ints(sums.k)
        return self

    cdef bint takes_back(self) noexcept nogil:
        """After an update: return to the last means, if being ahead of them raised WCSS."""
        cdef double last = self.scatter
        cdef bint was_ahead = False
        cdef int32_t index
        self.scatter = 0
        for index in range(self.sums.k):
            self.scatter += self.sums.clusters[index].scatter
            was_ahead |= self.is_running and self.streaks[index] > 0
        if not (was_ahead and self.scatter > last):
            return False
        memcpy(self.centers, self.means, self.sums.k * self.sums.rows.center_bytes)
        for index in range(self.sums.k):
            self.sums.clusters[index].changed = True
        self.is_running = False
        return True

    cdef int push(self) except -1 nogil:
        self.sums.rows.team.run(
            push_task, <void *>self, ceil_div(self.sums.k, self.sums.rows.centers_per_task()),
            self.sums.rows.team.size_for(2.0 * self.sums.k * self.sums.rows.d),
        )
        self.is_running = True
        return 0

    cdef void push_some(self, int64_t task) noexcept nogil:
        cdef int64_t step = self.sums.rows.centers_per_task(), size = self.sums.rows.center_bytes
        cdef int64_t d = self.sums.rows.d, index
        cdef char *center
        cdef char *mean
        cdef char *sent
        cdef Cluster *cluster
        cdef int32_t streak
        for index in range(task * step, min((task + 1) * step, self.sums.k)):
            center, cluster = self.centers + index * size, self.sums.clusters + index
            mean, sent, streak = self.means + index * size, self.sent + index * size, 0
            if self.is_running and cluster.n_weighted_rows >= LEAST_ROWS_FOR_MOMENTUM:
                streak = self.streaks[index] + 1
                if self.sums.rows.center_item == 4:
                    streak *= send_ahead(<float *>center, <float *>mean, <float *>sent, d, streak)
                else:
                    streak *= send_ahead(
                        <double *>center, <double *>mean, <double *>sent, d, streak
                    )
            self.streaks[index] = streak
            if streak:
                cluster.changed = True  # or the next update would leave it ahead
            else:
                memcpy(mean, center, size)
            memcpy(sent, center, size)


cdef bint send_ahead(
    real *center, real *last_mean, const real *sent, int64_t d, int32_t streak
) noexcept nogil:
    """From the new mean in `center`, unless the rows pulled it back against its heading."""
    cdef double agreement = 0
    cdef real mean, rate = streak / (streak + 1.5)
    cdef int64_t j
    for j in range(d):
        agreement += <double>(center[j] - sent[j]) * (center[j] - last_mean[j])
    if not 0 < agreement < (1e60 if sizeof(real) == 4 else 1e300):  # or the step could overflow
        return False
    for j in range(d):
        mean = center[j]
        center[j], last_mean[j] = mean + rate * (mean - last_mean[j]), mean
    return True


cdef void push_task(void *momentum, int64_t task, int worker) noexcept nogil:
    (<Momentum>momentum).push_some(task)
