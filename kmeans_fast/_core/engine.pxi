# Lloyd's iteration. The loop is typed because on small data Python would cost more than the steps.

# A trial goes on only while this many iterations like its last would bring it under the bar.
cdef double PATIENCE = 10


cdef struct StopRule:
    int max_iter
    double tol
    bint tests_shift
    double bar
    bint hartigan
    bint hastens


cdef class Engine:
    """Centres, labels, bounds and sums for one number of clusters, reused from run to run."""

    cdef readonly Rows rows
    cdef readonly int32_t k
    cdef readonly int n_iter
    cdef readonly bint converged
    cdef Arena arena
    cdef Assigner assigner
    cdef Sums sums
    cdef Updater updater
    cdef Trimmer trimmer
    cdef Survey surveyor
    cdef RowMover row_mover
    cdef Momentum momentum
    cdef object center_array, label_array
    cdef char *centers
    cdef int32_t *labels  # the assigner's own, unless rows are trimmed
    cdef double *radii
    cdef double *manhattan_costs  # per cluster, as of the last assignment; sums cannot give them
    cdef double changed_share, variance, last_objective
    cdef object report

    def __init__(self, Rows rows, int32_t k):
        self.rows, self.k, self.arena = rows, k, Arena()
        self.center_array = empty_array((k, rows.d), rows.dtype)
        self.centers = <char *>address_of(self.center_array)
        self.label_array = empty_array(rows.n + KF_MAX_LANES, "i4")
        self.labels = <int32_t *>address_of(self.label_array)
        cdef int32_t *nearest = self.arena.ints(rows.n) if rows.trim else self.labels
        memset(nearest + rows.n, 0, KF_MAX_LANES * sizeof(int32_t))
        self.assigner = Assigner.create(rows, k, nearest, True)
        self.sums = Sums.create(rows, k, self.labels, rows.weight_data)
        self.updater = Updater.create(self.sums, self.centers)
        self.radii, self.variance = self.arena.doubles(k), -1
        if rows.measure == MANHATTAN:
            self.assigner.costs = self.arena.doubles(rows.n)
            self.manhattan_costs = self.arena.doubles(k)
        if rows.trim:
            self.trimmer = Trimmer.create(rows, self.assigner, self.assigner.costs)
        elif self.sums.n_shards >= self.assigner.n_threads:
            self.assigner.follower, self.assigner.follower_context = follow_block, <void *>self.sums

    cdef int load_centers(self, centers) except -1:
        assert centers.shape == self.center_array.shape
        assert centers.itemsize == self.rows.center_item
        centers = self.rows.as_centers(centers)
        memcpy(self.centers, address_of(centers), self.k * self.rows.center_bytes)
        return 0

    def start(self, centers):
        """Begin afresh from these centres."""
        self.load_centers(centers)
        self.assigner.forget()
        self.sums.restart(self.centers)
        self.changed_share, self.surveyor = 1, None

    def move(self, centers, bint keep_bounds=True):
        """Carry on from these centres. Bounds and sums are kept, so a local change costs little."""
        self.load_centers(centers)
        if not keep_bounds:
            self.assigner.forget()
        cdef int32_t cluster
        for cluster in range(self.k):
            self.sums.clusters[cluster].changed = True

    def lloyd(self, int max_iter, double tol, report=None):
        """Run to convergence, or for `max_iter` iterations. `report(n_iter, wcss)` sees each."""
        self.report = report
        with nogil:
            self.iterate(StopRule(max_iter, tol, True, INFINITY, False, False))

    def settle(self, int max_iter, double tol):
        """As `lloyd`, and sooner, for a run that need not follow the textbook's steps."""
        self.report = None
        with nogil:
            self.iterate(StopRule(max_iter, tol, True, INFINITY, False, True))

    def descend(self, int max_iter, double tol, double bar, bint hartigan):
        """Run a trial: `tol` applies to WCSS alone, and the run gives up if `bar` is out of reach.

        With `hartigan`, single-row moves follow wherever Lloyd's iteration stops. They are
        priced for means of all rows, and so serve no other metric and no trimming.
        """
        self.report = None
        hartigan &= self.rows.measure == EUCLIDEAN and not self.rows.trim
        if hartigan and self.row_mover is None:
            self.assigner.keep_bounds()  # they rule out most moves
            self.row_mover = RowMover.create(self.assigner, self.sums, self.centers)
        with nogil:
            self.iterate(StopRule(max_iter, tol, False, bar, hartigan, not hartigan))

    cdef int iterate(self, StopRule stop) except -1 nogil:
        """Alternate update and assignment. Unless a trial fails, the final centres are assigned."""
        cdef bint settled
        self.converged, self.last_objective = True, INFINITY
        self.assign()
        for self.n_iter in range(1, stop.max_iter + 1):
            if self.report is not None:
                self.send_report()
            if self.refill_and_update():
                settled = self.meets(stop)
            elif stop.hartigan and self.row_mover.run():
                self.updater.run()
                settled = self.meets(stop)
            else:
                return 0
            if stop.hastens:
                settled = self.hasten(settled, self.n_iter == stop.max_iter)
            if settled and self.wcss_exceeds(stop.bar * (1 + 2 * stop.tol)):
                return 0  # one more assignment would not save this trial
            self.assign()
            if settled and not self.count_empty():
                return 0
        self.converged = False
        return 0

    cdef int hasten(self, bint settled, bint is_last) except -1 nogil:
        """Returns whether the run is still settled. Its first steps are too large to repeat."""
        if self.n_iter == 2 and self.momentum is None and not settled:
            with gil:
                self.momentum = Momentum.create(self.sums, self.centers)
        if self.momentum is None:
            return settled
        if self.n_iter == 1:
            self.momentum.is_running = False
        elif self.momentum.takes_back():
            return False
        elif not (settled or is_last):
            self.momentum.push()
        return settled

    cdef bint wcss_exceeds(self, double bar) noexcept nogil:
        cdef int32_t cluster
        for cluster in range(self.k if bar < INFINITY else 0):
            bar -= self.cluster_wcss(cluster)
        return bar < 0

    def update_once(self):
        """The update step alone, for `trace`. Returns whether a centre moved."""
        return bool(self.refill_and_update())

    cdef int refill_and_update(self) except -1 nogil:
        if self.count_empty():
            self.refill()
        return self.updater.run()

    cdef int refill(self) except -1 nogil:
        return refill_empty(self.assigner, self.sums, self.labels)

    def survey(self):
        """Per cluster: a split's gain, a merger's cost, the split's centres, the merger's partner.

        The next survey overwrites the arrays.
        """
        if self.surveyor is None:
            self.surveyor = Survey.create(self.sums, self.centers, self.trimmer)
        with nogil:
            self.surveyor.run()
        return self.surveyor.results

    cdef int assign(self) except -1 nogil:
        self.assigner.assign(self.centers, self.radii, self.changed_share)
        if self.trimmer is not None:
            self.trimmer.run(self.assigner.labels, self.labels)
        if self.assigner.follower == NULL:
            self.sums.move_shards()
        if self.manhattan_costs != NULL:
            self.updater.medians.add_up(self.assigner.costs, self.manhattan_costs)
        self.changed_share = self.sums.finish_following() / <double>self.rows.n
        cdef int32_t index
        cdef Cluster *cluster
        for index in range(self.k):
            cluster = self.sums.clusters + index
            self.radii[index] = sqrt(cluster.scatter / cluster.weight) if cluster.weight else 0
        return 0

    cdef int meets(self, StopRule stop) except -1 nogil:
        """scikit-learn's rule, and the objective has stopped falling too.

        One far row inflates the variance, and the first rule alone would then stop at once.
        """
        cdef double shift = 0, fall = 0, objective = self.rows.blank_weight, move
        cdef const Cluster *cluster
        cdef int32_t index
        for index in range(self.k):
            cluster, move = self.sums.clusters + index, max(self.updater.shifts[index], 0)
            shift += move
            if self.manhattan_costs != NULL:
                objective += self.manhattan_costs[index]
            elif cluster.weight:
                fall += self.rows.unit * move * cluster.mass
                objective += self.rows.unit * (
                    cluster.scatter + cluster.weight * (1 - cluster.mass / cluster.weight) ** 2
                )
        if self.manhattan_costs != NULL:  # known only from one assignment to the next
            fall, self.last_objective = self.last_objective - objective, objective
        if objective - stop.bar > PATIENCE * fall:
            return True
        if stop.tol == 0 or fall > stop.tol * objective:
            return False
        if not stop.tests_shift:
            return True
        if self.variance < 0:
            self.measure_variance()
        return shift <= stop.tol * self.variance

    cdef int measure_variance(self) except -1 with gil:
        """The mean variance of the features, without weights."""
        cdef Sums unweighted = self.sums
        if self.rows.weight_data != NULL:
            unweighted = Sums.create(self.rows, self.k, self.labels, NULL)
            with nogil:
                unweighted.restart(self.centers)
                unweighted.follow_labels()
        self.variance = unweighted.total_ss(False) / (self.rows.n * self.rows.d)
        return 0

    cdef int send_report(self) except -1 with gil:
        self.report(self.n_iter, self.wcss())
        return 0

    cdef int32_t count_empty(self) noexcept nogil:
        cdef int32_t cluster, count = 0
        for cluster in range(self.k):
            count += self.sums.clusters[cluster].n_weighted_rows == 0
        return count

    cdef double cluster_wcss(self, int32_t cluster) noexcept nogil:
        if self.manhattan_costs != NULL:
            return self.manhattan_costs[cluster]
        return self.rows.unit * self.sums.wcss_about(
            cluster, self.centers + cluster * self.rows.center_bytes, self.rows.center_item
        ) + (self.rows.blank_weight if cluster == 0 else 0)

    cpdef double wcss(self):
        cdef double total = 0
        cdef int32_t cluster
        for cluster in range(self.k):
            total += self.cluster_wcss(cluster)
        return total

    @property
    def n_empty(self):
        return self.count_empty()

    def total_ss(self):
        """What the rows that are kept would cost as one cluster."""
        cdef Rows rows = self.rows
        if rows.measure != MANHATTAN:
            return rows.unit * self.sums.total_ss(rows.measure == COSINE) + rows.blank_weight
        self.updater.medians.pool_arena = None  # to make room for the next
        weights = rows.weights
        if rows.trim:
            weights = (self.view_labels() >= 0) * (1.0 if weights is None else weights)
        kept = Rows(rows.array, rows.n_threads, weights, metric=rows.metric)
        labels, center = np.zeros(rows.n, "i4"), empty_array((1, rows.d), rows.dtype)
        update(kept, labels, center, empty_array(1))
        costs = empty_array(rows.n)
        assign(kept, center, labels, costs)
        return weighted_sum(<double *>address_of(costs), (<Rows>kept).weight_data, rows.n)

    def copy_centers(self):
        return self.center_array.copy()

    def view_labels(self):
        """The labels in place: they change when the engine runs again."""
        return self.label_array[:self.rows.n]

    def cluster_weights(self):
        return [self.sums.clusters[cluster].weight for cluster in range(self.k)]

    def describe_clusters(self):
        """Each cluster's number of rows and WCSS."""
        sizes, wcss = empty_array(self.k, "i8"), empty_array(self.k, "f8")
        cdef int64_t *size_data = <int64_t *>address_of(sizes)
        cdef double *wcss_data = <double *>address_of(wcss)
        cdef int32_t cluster
        for cluster in range(self.k):
            size_data[cluster] = self.sums.clusters[cluster].n_rows
            wcss_data[cluster] = self.cluster_wcss(cluster)
        return sizes, wcss
