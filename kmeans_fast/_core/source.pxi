# The data as the kernels read it: how it is stored, and the metric that compares it.

cdef enum Metric:
    EUCLIDEAN
    COSINE
    MANHATTAN

cdef dict METRICS = {"euclidean": EUCLIDEAN, "cosine": COSINE, "manhattan": MANHATTAN}
cdef dict STORAGES = {"f": KF_FLOAT32, "e": KF_FLOAT16, "B": KF_UINT8, "b": KF_INT8}
cdef object FLOAT32 = np.dtype("f4"), FLOAT64 = np.dtype("f8"), INT32 = np.dtype("i4")
cdef object DENSE = np.ndarray


cdef class Source:
    """Rows in a C-ordered array or a CSR matrix.

    Inside the core a pair's *cost* is its squared distance, or its Manhattan distance. For cosine
    it is that of the rows scaled to length 1, and `unit` turns it into 1 - cosine. A row of zeros
    has no direction: it is *blank*, and has weight 0 in `weights`.
    """

    cdef readonly object array, weights, given_weights, dtype
    # Rows of numbers that are measured unless they are given: for cosine each row's factor, and
    # then if sparse its squared length.
    cdef readonly object lengths
    cdef readonly str metric
    cdef readonly int64_t n, d
    cdef readonly bint is_sparse
    cdef readonly double work  # of one distance, in dense features
    cdef Metric measure
    cdef double unit
    cdef double resolution  # lesser distances may come from the rounding of a row's length alone
    cdef bint has_blanks
    cdef readonly double blank_weight
    cdef kf_rows whole
    cdef const double *weight_data
    cdef int center_item
    cdef int64_t center_bytes, row_bytes, scratch_bytes
    cdef const void *zero_point  # if sparse or cosine
    cdef const kf_kernels *kernels
    cdef const kf_kernels *center_kernels  # for distances between centres
    cdef Team team
    cdef Arena arena
    cdef tuple entries  # if sparse: values, columns, and where the rows start and end

    cdef int open(self, array, int n_threads, weights, bint wide, str metric) except -1:
        self.array, self.weights, self.given_weights, self.metric = array, weights, weights, metric
        self.n, self.d = array.shape
        self.team, self.arena = Team.__new__(Team, n_threads), Arena.__new__(Arena)
        self.is_sparse, self.measure, self.unit = not isinstance(array, DENSE), METRICS[metric], 1
        values = array.data if self.is_sparse else array
        cdef int item = values.itemsize
        self.center_item = 8 if wide or item == 1 else max(item, 4)
        self.dtype = FLOAT32 if self.center_item == 4 else FLOAT64
        self.center_bytes = self.d * self.center_item
        cdef const kf_kernels *families = kernels_for(self.center_item)
        self.center_kernels = families + <int>(
            KF_MANHATTAN if self.measure == MANHATTAN else KF_EUCLIDEAN
        )
        self.kernels = families + <int>KF_SPARSE if self.is_sparse else self.center_kernels
        self.whole.n_features = self.d
        if self.is_sparse:
            self.open_sparse()
        else:
            self.whole.data, self.work = address_of(values), self.d
            self.whole.row_bytes = self.row_bytes = self.d * item
            if item != self.center_item:
                self.whole.storage = STORAGES[values.dtype.char]
            if item != self.center_item or self.measure == COSINE:
                self.scratch_bytes = round_up(KF_MAX_LANES * self.center_bytes, CACHE_LINE)
                self.whole.scratch = self.arena.take(self.team.n_threads, self.scratch_bytes)
        if self.is_sparse or self.measure == COSINE:
            self.measure_lengths()
        if self.weights is not None:
            self.weight_data = <const double *>address_of(self.weights)
        return 0

    cdef int open_sparse(self) except -1:
        assert self.measure != MANHATTAN
        edges = np.require(self.array.indptr, "i8", ["C", "A"])
        starts, ends = edges[:self.n], edges[1:]
        values = np.require(self.array.data, self.dtype, ["C", "A"])
        columns = np.require(self.array.indices, "i4", ["C", "A"])
        self.entries = values, columns, starts, ends
        self.whole.data, self.whole.columns = address_of(values), <int32_t *>address_of(columns)
        self.whole.starts = <const int64_t *>address_of(starts)
        self.whole.ends = <const int64_t *>address_of(ends)
        cdef double n_entries = self.array.size / <double>self.n
        self.work = 4 * n_entries + 16
        self.row_bytes = <int64_t>(n_entries * (self.center_item + 4)) + 8
        self.scratch_bytes = round_up(self.center_bytes, CACHE_LINE)
        self.whole.scratch = self.arena.spare_zeros(self.team.n_threads, self.scratch_bytes)
        return 0

    cdef int measure_lengths(self) except -1:
        cdef bint is_cosine = self.measure == COSINE, is_new = self.lengths is None
        if is_new:
            self.lengths = empty_array((is_cosine + self.is_sparse, self.n))
        cdef double *table = <double *>address_of(self.lengths)
        cdef double *factor_data = table if is_cosine else NULL
        cdef double *sq_lengths = table + is_cosine * self.n if self.is_sparse else NULL
        self.zero_point = self.arena.spare_zeros(self.d + 4, sizeof(double))
        if is_new:
            Lengths().measure(self, factor_data, sq_lengths)
        self.whole.factors, self.whole.sq_lengths = factor_data, sq_lengths
        if is_cosine:
            self.unit, self.resolution = 0.5, FLT_EPSILON if self.center_item == 4 else DBL_EPSILON
            self.resolution *= 8 if self.is_sparse else 8 + self.d / 64.0
            factors = self.lengths[0]
            self.has_blanks = factors[factors.argmin()] == 0  # argmin has less overhead than min
        if self.has_blanks:
            weights = 1.0 if self.weights is None else self.weights
            self.weights = np.where(factors > 0, weights, 0.0)
            self.blank_weight = np.where(factors > 0, 0.0, weights).sum()
        return 0

    @property
    def n_threads(self):
        return self.team.n_threads

    def take(self, indices):
        """Those rows as centres: dense, of type `dtype`, and for cosine of length 1."""
        chosen = np.ascontiguousarray(indices, "i8")
        out = empty_array((len(chosen), self.d), self.dtype)
        cdef const int64_t *places = <const int64_t *>address_of(chosen)
        cdef char *data = <char *>address_of(out)
        cdef int64_t i
        for i in range(len(chosen)):
            if not 0 <= places[i] < self.n:
                raise IndexError(f"row {places[i]} of {self.n}")
            self.copy_row(places[i], data + i * self.center_bytes)
        return out

    @cython.final
    cdef inline kf_rows block(self, int64_t first, int worker) noexcept nogil:
        """The rows from `first` on, for one thread."""
        cdef kf_rows view = self.whole
        view.data = <const char *>view.data + first * view.row_bytes
        view.scratch = <char *>view.scratch + worker * self.scratch_bytes
        if view.factors != NULL:
            view.factors += first
        if view.starts != NULL:
            view.starts, view.ends = view.starts + first, view.ends + first
            view.sq_lengths += first
        return view

    @cython.final
    cdef inline kf_rows view(self, const void *points) noexcept nogil:
        """Centres, or copied rows, in the place of rows."""
        return kf_rows(points, self.d, self.center_bytes, self.whole.origin, self.whole.scale,
                       self.whole.dominant, self.whole.n_dominant, self.whole.radius, KF_AS_CENTERS,
                       NULL, NULL, NULL, NULL, NULL, NULL)

    @cython.final
    cdef void copy_row(self, int64_t index, void *out) noexcept nogil:
        cdef kf_rows view = self.block(index, 0)
        cdef int32_t first = 0
        self.kernels.copy_rows(&view, &first, 1, out)

    @cython.final
    cdef inline double weight(self, int64_t index) noexcept nogil:
        return 1.0 if self.weight_data == NULL else self.weight_data[index]

    @cython.final
    cdef inline bint is_blank(self, int64_t index) noexcept nogil:
        return self.has_blanks and self.whole.factors[index] == 0

    @cython.final
    cdef inline double distance_of(self, double cost) noexcept nogil:
        return cost if self.measure == MANHATTAN else sqrt(cost)

    @cython.final
    cdef void measure_centers(
        self, const void *some, const int32_t *picks, const void *others, const int32_t *ids,
        int64_t count, double *out,
    ) noexcept nogil:
        """The cost of each pair of centres."""
        cdef kf_rows view = self.view(some)
        self.center_kernels.distances(&view, picks, kf_points(others, NULL), ids, count, out)

    @cython.final
    cdef kf_norm *room_for_norms(self, Arena arena, int64_t count) except? NULL:
        return <kf_norm *>arena.take(count, sizeof(kf_norm)) if self.is_sparse else NULL

    @cython.final
    cdef kf_points points(self, const void *centers, int64_t count, kf_norm *norms) noexcept nogil:
        """Centres as the kernels take them, which fills in `norms` if the rows are sparse."""
        cdef int64_t i
        for i in range(count if self.is_sparse else 0):
            self.kernels.measure_norm(
                <const char *>centers + i * self.center_bytes, self.d, norms + i
            )
        return kf_points(centers, norms)

    @cython.final
    cdef inline kf_points skip_points(self, kf_points points, int64_t count) noexcept nogil:
        return kf_points(<const char *>points.data + count * self.center_bytes,
                         points.norms + count * self.is_sparse)

    @cython.final
    cdef inline int64_t centers_per_task(self) noexcept nogil:
        return clamp(8192 // self.d, 1, 8)

    @cython.final
    cdef object as_centers(self, centers):
        """The centres themselves or, for cosine, their directions."""
        if self.measure != COSINE:
            return centers
        if not all_finite(centers):
            self.team.raise_cause()
        units = centers.astype(FLOAT64)
        cdef double *values = <double *>address_of(units)
        cdef int64_t i
        for i in range(len(units)):
            make_unit(values + i * self.d, self.d, self.resolution)
        return units.astype(self.dtype, copy=False)
