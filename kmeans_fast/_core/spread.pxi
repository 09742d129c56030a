# Lloyd's iteration on rows that lie elsewhere, in blocks. A block reports a *summary*: for each
# cluster, a kf_flow whose squares are about the mean, and then that mean.

cdef enum:
    FLOW_DOUBLES = 4  # sizeof(kf_flow) in doubles


cdef object write_summary(Sums sums):
    summary = np.zeros((sums.k, FLOW_DOUBLES + sums.rows.d))
    cdef double *record = <double *>address_of(summary)
    cdef const Cluster *cluster
    cdef int32_t index
    for index in range(sums.k):
        cluster = sums.clusters + index
        (<kf_flow *>record)[0] = kf_flow(
            cluster.scatter, cluster.weight, cluster.n_weighted_rows, cluster.n_rows
        )
        if cluster.n_weighted_rows:
            sums.write_mean(index, record + FLOW_DOUBLES)
        record += FLOW_DOUBLES + sums.rows.d
    return summary


cdef int load_summaries(Sums sums, summaries) except -1:
    """Add them up in order, about the heaviest block's mean, so that an offset costs no digits."""
    stacked = np.stack(summaries, axis=1)
    cdef int64_t d = sums.rows.d, size = FLOW_DOUBLES + d, n_blocks = len(summaries), block, j
    cdef const double *record = <const double *>address_of(stacked)
    cdef const kf_flow *flow
    cdef kf_flow *total
    cdef double *anchor
    cdef double *offsets
    cdef double gap, heaviest
    cdef int64_t index
    memset(sums.totals, 0, sums.k * sums.record * sizeof(double))
    for index in range(sums.k):
        anchor, heaviest = sums.anchors + index * sums.width, 0
        total = &(<kf_tally *>(sums.totals + index * sums.record)).entered
        offsets = sums.totals + index * sums.record + TALLY_DOUBLES
        for block in range(n_blocks):
            flow = <const kf_flow *>(record + block * size)
            if flow.weight > heaviest:
                heaviest = flow.weight
                memcpy(anchor, record + block * size + FLOW_DOUBLES, d * sizeof(double))
        for block in range(n_blocks):
            flow = <const kf_flow *>record
            total.squares += flow.squares
            total.weight += flow.weight
            total.weighted_rows += flow.weighted_rows
            total.rows += flow.rows
            for j in range(d if flow.weighted_rows else 0):
                gap = record[FLOW_DOUBLES + j] - anchor[j]
                offsets[j] += flow.weight * gap
                total.squares += flow.weight * gap * gap
            record += size
        if not isfinite(total.squares):
            raise OutOfRange
        sums.summarize(index)
    return 0


def summarize_unweighted(Rows rows):
    """The summary of the rows as one cluster. It meets every value, and so finds a bad one."""
    labels, first = np.zeros(rows.n + KF_MAX_LANES, "i4"), rows.take([0])
    cdef Sums sums = Sums.create(rows, 1, <const int32_t *>address_of(labels), NULL)
    sums.restart(<const char *>address_of(first))
    with nogil:
        sums.follow_labels()
    return write_summary(sums)


def share_memory(Rows rows, int64_t n_blocks):
    """Leave these rows only their share of the working memory that a fit has at any size."""
    rows.spare_bytes = min(
        rows.spare_bytes, (32 << 20) // (rows.n * n_blocks) + 24 + rows.row_bytes // 2
    )


@cython.final
cdef class BlockEngine(Engine):
    """Assigns one block's rows to the centres that it is given."""

    cdef double whole_wcss

    cpdef double wcss(self):
        return self.whole_wcss

    def summary(self):
        return write_summary(self.sums)

    def relabel(self, dict moves):
        """Give rows to clusters by force, until the next assignment."""
        for row, cluster in moves.items():
            self.assigner.relabel(row, cluster)
        with nogil:
            self.sums.follow_labels()

    def review(self, list weights, double wcss, int64_t size, uint64_t seed):
        """This block's part of a `Review` of all rows, which have these weights and this WCSS."""
        own = self.cluster_weights()
        self.whole_wcss = wcss
        self.set_weights(weights)
        try:
            return Review(self, size, seed)
        finally:
            self.set_weights(own)

    cdef int set_weights(self, list weights) except -1:
        cdef int32_t index
        for index in range(self.k):
            self.sums.clusters[index].weight = weights[index]
        return 0


cdef class SummaryEngine(Engine):
    """An engine whose sums come from summaries. `rows` only stands in for the type and metric.

    A subclass defines `summarize_blocks()` and `refill_blocks()`, which return summaries.
    """

    def __init__(self, Rows rows, int32_t k, double blank_weight, list unweighted):
        Engine.__init__(self, rows, k)
        rows.blank_weight = blank_weight
        cdef Sums whole = Sums.create(rows, 1, self.labels, NULL)
        load_summaries(whole, unweighted)
        self.variance = whole.clusters.scatter / (whole.clusters.n_rows * <double>rows.d)

    cdef int assign(self) except -1 nogil:
        with gil:
            return load_summaries(self.sums, self.summarize_blocks())

    cdef int refill(self) except -1 nogil:
        with gil:
            summaries = self.refill_blocks()
            return load_summaries(self.sums, summaries) if summaries else 0

    cdef Engine engine_on(self, Rows some):
        cdef Engine engine = Engine(some, self.k)
        engine.start(self.center_array)
        engine.lloyd(0, 0)
        return engine

    def choose_refills(self, Rows farthest):
        """The place in `farthest` of each row that an empty cluster takes, with that cluster."""
        cdef Engine engine = self.engine_on(farthest)
        cdef int32_t index
        for index in range(self.k):
            engine.sums.clusters[index].n_weighted_rows = self.sums.clusters[index].n_weighted_rows
        labels = engine.view_labels()
        before = labels.copy()
        engine.refill()
        return {int(place): int(labels[place]) for place in np.flatnonzero(labels != before)}

    def survey_on(self, Rows coreset):
        """A survey whose splits come from the coreset, and whose prices from all rows."""
        cdef Engine engine = self.engine_on(coreset)
        memcpy(engine.sums.clusters, self.sums.clusters, self.k * sizeof(Cluster))
        return engine.survey()
