# Centres packed for the screens.

@cython.final
cdef class Panel:
    cdef Rows rows
    cdef kf_points centers
    cdef kf_norm *norms
    cdef const int32_t *ids  # the centre in each slot
    cdef int32_t count, n_slabs
    cdef Screen coarsest
    cdef kf_panel[<int>KF_N_SCREENS] packings
    cdef atomic[bint] usable[<int>KF_N_SCREENS]
    cdef atomic[int] n_taken[<int>KF_N_SCREENS]  # slabs
    cdef atomic[int] n_packed[<int>KF_N_SCREENS]

    @staticmethod
    cdef Panel create(Rows rows, Arena arena, int32_t count, Screen coarsest):
        cdef Panel panel = Panel.__new__(Panel)
        cdef Screen screen
        cdef int64_t padded = round_up(
            count, KF_MAX_LANES if count <= KF_MAX_LANES else KF_SLAB_CENTERS
        )
        panel.rows, panel.count, panel.coarsest = rows, count, coarsest
        panel.n_slabs = ceil_div(count, KF_SLAB_CENTERS)
        panel.norms = rows.room_for_norms(arena, count)
        for screen in range(coarsest, PLAIN):
            panel.packings[screen] = kf_panel(
                <kf_screen>screen, arena.floats(padded * (rows.d + 8)), arena.floats(padded * 4),
                0, count, count,
            )
        return panel

    cdef int load(self, const void *centers, const int32_t *ids) except -1 nogil:
        cdef Screen screen
        self.centers, self.ids = kf_points(centers, self.norms), ids
        for screen in range(self.coarsest, PLAIN):
            self.usable[screen].store(True)
            self.n_taken[screen].store(0)
            self.n_packed[screen].store(0)
        if self.rows.is_sparse:
            self.rows.team.run(norm_task, <void *>self, self.count,
                               self.rows.team.size_for(self.count * <double>self.rows.d))
        return 0

    cdef void measure_norm(self, int64_t index) noexcept nogil:
        self.rows.points(self.rows.skip_points(self.centers, index).data, 1, self.norms + index)

    cdef bint supports(self, Screen screen, void *tile) noexcept nogil:
        """Whether `screen` can hold these centres. The first threads to ask pack them for it."""
        cdef kf_rows view
        cdef kf_panel part
        cdef int slab
        while self.n_packed[screen].load() < self.n_slabs:
            slab = self.n_taken[screen].fetch_add(1)
            if slab >= self.n_slabs:
                break
            view = self.rows.view(self.centers.data)
            part = self.slots(screen, slab * KF_SLAB_CENTERS, KF_SLAB_CENTERS)
            if not self.rows.kernels.pack(&view, self.norms, self.ids, tile, &part):
                self.usable[screen].store(False)
            self.n_packed[screen].fetch_add(1)
        while self.n_packed[screen].load() < self.n_slabs:
            sched_yield()
        return self.usable[screen].load()

    cdef inline kf_panel slots(self, Screen screen, int32_t first, int32_t count) noexcept nogil:
        cdef kf_panel part = self.packings[min(screen, KF_DIFFERENCES)]
        part.first, part.count = first, min(count, self.count - first)
        return part


cdef void norm_task(void *panel, int64_t index, int worker) noexcept nogil:
    (<Panel>panel).measure_norm(index)
