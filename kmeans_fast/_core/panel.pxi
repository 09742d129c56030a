# Centres packed for the screens.

cdef enum:
    UNPACKED
    PACKING
    PACKED


@cython.final
cdef class Panel:
    cdef Rows rows
    cdef const void *centers
    cdef const int32_t *ids  # the centre in each slot
    cdef int32_t count
    cdef Screen coarsest
    cdef kf_panel[<int>KF_N_SCREENS] packings
    cdef bint[<int>KF_N_SCREENS] usable
    cdef atomic[int] readiness[<int>KF_N_SCREENS]

    @staticmethod
    cdef Panel create(Rows rows, Arena arena, int32_t count, Screen coarsest):
        cdef Panel panel = Panel.__new__(Panel)
        cdef Screen screen
        cdef int64_t padded = round_up(count, KF_MAX_LANES)
        panel.rows, panel.count, panel.coarsest = rows, count, coarsest
        for screen in range(coarsest, PLAIN):
            panel.packings[screen] = kf_panel(
                <kf_screen>screen, arena.floats(padded * (rows.d + 8)), arena.floats(padded * 4),
                0, count,
            )
        return panel

    cdef void load(self, const void *centers, const int32_t *ids) noexcept nogil:
        cdef Screen screen
        self.centers, self.ids = centers, ids
        for screen in range(self.coarsest, PLAIN):
            self.readiness[screen].store(UNPACKED)

    cdef bint supports(self, Screen screen, void *tile) noexcept nogil:
        """Whether `screen` can hold these centres. The first thread to ask packs them for it."""
        cdef int expected = UNPACKED
        cdef kf_rows view = self.rows.view(self.centers)
        if self.readiness[screen].load() == PACKED:
            return self.usable[screen]
        if self.readiness[screen].compare_exchange_strong(expected, PACKING):
            self.usable[screen] = self.rows.kernels.pack(
                &view, self.ids, tile, self.packings + screen
            )
            self.readiness[screen].store(PACKED)
        while self.readiness[screen].load() != PACKED:
            sched_yield()
        return self.usable[screen]

    cdef inline kf_panel slots(self, Screen screen, int32_t first, int32_t count) noexcept nogil:
        cdef kf_panel part = self.packings[min(screen, KF_DIFFERENCES)]
        part.first, part.count = first, min(count, self.count - first)
        return part
