# Centres packed for the screens.

@cython.final
cdef class Panel:
    cdef Rows rows
    cdef const void *centers
    cdef const int32_t *ids  # the centre in each slot
    cdef int32_t count
    cdef kf_panel floats, codes
    cdef bint has_codes
    cdef void *tile

    @staticmethod
    cdef Panel create(Rows rows, Arena arena, int32_t count, Screen screen):
        cdef Panel panel = Panel.__new__(Panel)
        panel.rows, panel.count = rows, count
        if screen != PLAIN:
            panel.floats.packed = arena.floats(count * rows.d)
        if screen == BYTES:
            panel.codes.packed = arena.take(count, rows.kernels.code_size(rows.d, True))
            panel.tile = arena.take(1, rows.tile_bytes())
        return panel

    cdef void pack(self, const void *centers, const int32_t *ids) noexcept nogil:
        cdef kf_rows view = self.rows.view(centers)
        self.centers, self.ids = centers, ids
        if self.floats.packed != NULL:
            self.rows.kernels.pack_floats(&view, ids, self.count, <float *>self.floats.packed)
        if self.codes.packed != NULL:
            self.rows.kernels.pack_bytes(
                &view, ids, self.count, self.tile, <uint8_t *>self.codes.packed
            )
            self.summarize_codes()

    cdef void summarize_codes(self) noexcept nogil:
        cdef int64_t size = self.rows.kernels.code_size(self.rows.d, True), slot
        cdef const kf_code_header *header
        self.has_codes, self.codes.max_norm, self.codes.max_residual = True, 0, 0
        for slot in range(self.count):
            header = <const kf_code_header *>(<const char *>self.codes.packed + slot * size)
            self.has_codes &= header.sq_norm >= 0  # NaN marks a centre too far out to encode
            self.codes.max_norm = max(self.codes.max_norm, header.norm / header.step)
            self.codes.max_residual = max(self.codes.max_residual, header.residual / header.step)

    cdef inline kf_panel slots(self, Screen screen, int32_t first, int32_t count) noexcept nogil:
        cdef kf_panel part = self.codes if screen == BYTES else self.floats
        part.first, part.count = first, min(count, self.count - first)
        return part
