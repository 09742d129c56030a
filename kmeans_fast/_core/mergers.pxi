# What giving up each centre would cost, by merging its cluster with another.

cdef enum:
    MOST_CENTERS_BY_PAIRS = 48


cdef inline double price(Rows rows, double cost, double mass, double other) noexcept nogil:
    """Of serving two clusters from one centre, given the cost between their own (Ward 1963)."""
    if rows.measure == MANHATTAN:
        return cost * min(mass, other)
    # The same bits in either order, so that rounding does not pick which centre is freed.
    return rows.unit * cost * min(mass, other) * (max(mass, other) / (mass + other))


@cython.final
cdef class Mergers:
    cdef Sums sums
    cdef Trimmer trimmer
    cdef Rows points  # a copy of the centres, as rows
    cdef Slabs slabs
    cdef Arena arena
    cdef int n_threads
    cdef double *shares  # of the heaviest cluster's mass
    cdef char *distances  # per thread, from KF_PRODUCT_ROWS centres to all
    cdef double *costs
    cdef int32_t *partners

    @staticmethod
    cdef Mergers create(Sums sums, Trimmer trimmer, double *costs, int32_t *partners):
        cdef Mergers self = Mergers.__new__(Mergers)
        cdef Rows rows = sums.rows
        cdef int64_t k = sums.k
        self.sums, self.trimmer, self.costs, self.partners = sums, trimmer, costs, partners
        self.n_threads = min(
            rows.team.size_for(k * k * (rows.d + 32.0) / 12), ceil_div(k, KF_PRODUCT_ROWS)
        )
        self.points = Rows(empty_array((k, rows.d), rows.dtype), self.n_threads, None, False,
                           "manhattan" if rows.measure == MANHATTAN else "euclidean")
        self.points.whole.origin = rows.whole.origin
        self.slabs = Slabs.create(self.points, <const char *>self.points.whole.data, k,
                                  self.n_threads, k <= MOST_CENTERS_BY_PAIRS)
        self.arena = self.slabs.arena
        self.shares = self.arena.doubles(k)
        self.distances = <char *>self.arena.take(
            self.n_threads * KF_PRODUCT_ROWS * k, rows.center_item
        )
        return self

    cdef int run(self, const char *centers) except -1 nogil:
        cdef int64_t k = self.sums.k, index
        cdef double heaviest = 0
        memcpy(<void *>self.points.whole.data, centers, k * self.points.center_bytes)
        for index in range(k):
            heaviest = max(heaviest, self.sums.clusters[index].mass)
        for index in range(k):
            self.shares[index] = self.sums.clusters[index].mass / heaviest
        self.slabs.pack_all(self.sums.rows.team, self.n_threads)
        return self.sums.rows.team.run(
            merger_task, <void *>self, ceil_div(k, KF_PRODUCT_ROWS), self.n_threads
        )

    cdef void price_some(self, int64_t first, int worker) noexcept nogil:
        cdef int64_t k = self.sums.k, count = min(KF_PRODUCT_ROWS, k - first), i
        cdef char *out = self.distances + worker * KF_PRODUCT_ROWS * k * self.points.center_item
        cdef const void *centers = self.points.whole.data
        cdef const Cluster *clusters = self.sums.clusters
        cdef int32_t index, partner
        cdef double cost
        self.slabs.measure(first, count, out, worker, worker)
        for i in range(count):
            index = first + i
            if self.points.center_item == 4:
                partner = cheapest_partner(self, <float *>out + i * k, index)
            else:
                partner = cheapest_partner(self, <double *>out + i * k, index)
            self.points.measure_centers(centers, &index, centers, &partner, 1, &cost)
            cost = price(self.sums.rows, cost, clusters[index].mass, clusters[partner].mass)
            self.costs[index] = INFINITY if partner == index or isnan(cost) else cost
            self.partners[index] = partner
            # The rows of a light cluster could be set aside instead.
            if self.trimmer is not None and clusters[index].weight <= self.trimmer.budget:
                cost = clusters[index].weight * self.trimmer.cut
                if cost <= self.costs[index]:
                    self.costs[index], self.partners[index] = cost, index


cdef int32_t cheapest_partner(Mergers mergers, const real *distances, int32_t index) noexcept nogil:
    """Prices are compared as fractions, since a division for each pair would take longer."""
    cdef const double *shares = mergers.shares
    cdef bint by_medians = mergers.points.measure == MANHATTAN
    cdef double own = shares[index], least = INFINITY, above, below
    cdef int32_t other, best = index
    for other in range(mergers.sums.k):
        if by_medians:
            above, below = distances[other] * min(own, shares[other]), 1
        else:
            above = <double>distances[other] * distances[other] * shares[other]
            below = own + shares[other]
        if above < least * below and other != index:
            least, best = above / below, other
    return best


cdef void merger_task(void *mergers, int64_t task, int worker) noexcept nogil:
    (<Mergers>mergers).price_some(task * KF_PRODUCT_ROWS, worker)
