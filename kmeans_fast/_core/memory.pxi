# Buffers that live as long as their owner.

cdef enum:
    CACHE_LINE = 128  # the pair of lines that x86 fetches together, and one line on Apple's cores
    HUGE_PAGE = 1 << 21

cdef extern from *:
    """
    #ifdef __SANITIZE_ADDRESS__  /* an allocation for each buffer, so that overruns are seen */
    #define KF_ARENA_PAGE 0
    #else
    #define KF_ARENA_PAGE 16384
    #endif
    """
    const int64_t PAGE "KF_ARENA_PAGE"

cdef object empty_array = np.empty


cdef void *address_of(array) except NULL:
    """The data of a C-ordered array, valid while the caller holds the array."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void *address = view.buf
    PyBuffer_Release(&view)
    return address


cdef inline int64_t ceil_div(int64_t value, int64_t divisor) noexcept nogil:
    return (value + divisor - 1) // divisor


cdef inline int64_t round_up(int64_t value, int64_t multiple) noexcept nogil:
    return ceil_div(value, multiple) * multiple


cdef inline int64_t clamp(int64_t value, int64_t least, int64_t most) noexcept nogil:
    return max(least, min(value, most))


@cython.final
cdef class Arena:
    """Hands out aligned buffers with a spare vector at the end, and frees them together."""

    cdef void **chain  # each allocation starts with the address of the one before
    cdef char *free_space
    cdef int64_t n_free, stagger
    cdef list arrays

    def __dealloc__(self):
        cdef void **link
        while self.chain != NULL:
            link, self.chain = self.chain, <void **>self.chain[0]
            free(link)

    cdef void *take(self, int64_t count, int64_t item_size) except NULL:
        cdef int64_t size = round_up(count * item_size + 4 * KF_MAX_LANES, CACHE_LINE)
        cdef void **link
        cdef uintptr_t start
        if size >= HUGE_PAGE // 2:
            # From 4 MB NumPy asks for huge pages, which make the first touch far cheaper.
            array = empty_array(round_up(size, HUGE_PAGE) + HUGE_PAGE, "u1")
            self.arrays = [array, self.arrays]
            # Staggered, so that buffers read side by side do not share cache sets.
            self.stagger = (self.stagger + 9 * CACHE_LINE) % 4096
            start = round_up(<uintptr_t>address_of(array) - self.stagger, HUGE_PAGE)
            return <void *>(start + self.stagger)
        if size > self.n_free:
            link = <void **>malloc(max(size, PAGE) + 2 * CACHE_LINE)
            if link == NULL:
                raise MemoryError(f"k-means could not allocate {size} bytes of working memory.")
            link[0], self.chain = self.chain, link
            self.free_space = <char *>round_up(<uintptr_t>(link + 1), CACHE_LINE)
            self.n_free = max(size, PAGE)
        self.n_free -= size
        self.free_space += size
        return self.free_space - size

    cdef void *zeros(self, int64_t count, int64_t item_size) except NULL:
        if count * item_size >= HUGE_PAGE // 2:  # pages that are never written then cost nothing
            array = np.zeros(count * item_size + 2 * CACHE_LINE, "u1")
            self.arrays = [array, self.arrays]
            return <void *>round_up(<uintptr_t>address_of(array), CACHE_LINE)
        return memset(self.take(count, item_size), 0, count * item_size + 4 * KF_MAX_LANES)

    cdef void *spare_zeros(self, int64_t count, int64_t item_size) except NULL:
        """Zeros of which few will be touched. malloc would clear them all, to reuse its pages."""
        if count * item_size < HUGE_PAGE // 2:
            return self.zeros(count, item_size)
        import mmap
        try:
            pages = mmap.mmap(-1, count * item_size + CACHE_LINE, access=mmap.ACCESS_COPY)
        except OSError as error:
            raise MemoryError(f"k-means could not map {count * item_size} bytes.") from error
        self.arrays = [pages, self.arrays]
        return address_of(pages)

    cdef int32_t *ints(self, int64_t count) except NULL:
        return <int32_t *>self.take(count, sizeof(int32_t))

    cdef float *floats(self, int64_t count) except NULL:
        return <float *>self.take(count, sizeof(float))

    cdef double *doubles(self, int64_t count) except NULL:
        return <double *>self.take(count, sizeof(double))

    cdef int32_t *counting(self, int64_t count) except NULL:
        """0, 1, 2 and so on."""
        cdef int32_t *numbers = self.ints(count)
        cdef int32_t i
        for i in range(<int32_t>count):
            numbers[i] = i
        return numbers
