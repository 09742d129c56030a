# Declarations of csrc/kernels.h and csrc/pool.h, which document them.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t


cdef extern from "kernels.h" nogil:
    enum:
        KF_MAX_LANES
        KF_TILE_ROWS
        KF_TILE_VECTORS
        KF_SLAB_CENTERS
        KF_MAX_DOMINANT
        KF_NARROW_FEATURES
        KF_PRODUCT_ROWS
        KF_STRIP_ROWS
        KF_MAX_TRIALS
        KF_PANEL_CENTERS
        KF_MAX_SCREEN_FEATURES

    ctypedef enum kf_storage:
        KF_AS_CENTERS
        KF_FLOAT32
        KF_FLOAT16
        KF_UINT8
        KF_INT8

    ctypedef struct kf_rows:
        const void *data
        int64_t n_features, row_bytes
        const void *origin
        double scale
        const int32_t *dominant
        int32_t n_dominant
        float radius
        kf_storage storage
        const double *factors
        void *scratch
        const int64_t *starts
        const int64_t *ends
        const int32_t *columns
        const double *sq_lengths

    ctypedef struct kf_norm:
        double high, low
        int64_t n_nonzero

    ctypedef struct kf_points:
        const void *data
        const kf_norm *norms

    ctypedef enum kf_screen:
        KF_BYTES
        KF_LATTICE
        KF_SHORTS
        KF_PRODUCTS
        KF_DIFFERENCES
        KF_N_SCREENS

    ctypedef struct kf_panel:
        kf_screen screen
        float *packed
        float *headers
        int32_t first, count, n_slots

    ctypedef struct kf_candidates:
        int32_t *rows
        int32_t *slots
        float *lower
        int64_t count, capacity

    ctypedef struct kf_gains:
        const float *weights
        uint32_t *takers
        float[32] most

    ctypedef struct kf_trials:
        const void *centers
        int32_t count
        const double *weights
        void *closest
        void *scratch

    ctypedef struct kf_scan:
        kf_rows rows
        const uint8_t *codes
        const int32_t *picks
        int32_t n_picks
        float *upper
        float *lower
        int32_t *labels
        void *tile

    ctypedef struct kf_drift:
        float own, nearby, horizon
        int32_t group

    ctypedef struct kf_bounds:
        int32_t n_rows, n_groups
        int64_t stride
        const int32_t *labels
        float *upper
        float *lower
        const kf_drift *drifts
        const float *group_drifts
        int32_t *lists
        int32_t *counts
        int32_t *scratch

    ctypedef struct kf_flow:
        double squares, weight, weighted_rows, rows

    ctypedef struct kf_tally:
        kf_flow entered, left

    ctypedef struct kf_sums:
        const double *anchors
        double *tallies
        int64_t width
        const double *weights
        const int32_t *labels
        int32_t *summed_labels
        const int32_t *anchor_columns
        const int32_t *n_anchor_columns
        int32_t part_mask, part, n_clusters

    ctypedef struct kf_kernels:
        void (*copy_rows)(const kf_rows *, const int32_t *, int64_t, void *) noexcept nogil
        void (*measure_norm)(const void *, int64_t, kf_norm *) noexcept nogil
        void (*distances)(
            const kf_rows *, const int32_t *, kf_points, const int32_t *, int64_t, double *
        ) noexcept nogil
        int32_t (*nearest)(
            const kf_rows *, int32_t, const void *, int32_t, int32_t *, double *, int32_t *
        ) noexcept nogil
        void (*try_centers)(const kf_rows *, int32_t, const kf_trials *, double *) noexcept nogil
        int (*transform)(const kf_rows *, int64_t, kf_points, int64_t, void *) noexcept nogil
        int32_t product_lanes
        int (*transform_by_products)(
            const kf_rows *, int64_t, const void *, kf_points, int64_t, void *, void *
        ) noexcept nogil
        int64_t (*move_rows)(
            const kf_rows *, const int32_t *, int64_t, const kf_sums *
        ) noexcept nogil
        int (*pack)(
            const kf_rows *, const kf_norm *, const int32_t *, void *, const kf_panel *
        ) noexcept nogil
        float integer_speed
        kf_screen coarsest_screen
        int64_t (*code_size)(kf_screen, int64_t) noexcept nogil
        void (*encode_rows)(
            kf_screen, const kf_rows *, const int32_t *, int32_t, void *, uint8_t *
        ) noexcept nogil
        int32_t (*label_tiles)(
            const kf_scan *, const kf_panel *, void *, int, int32_t *
        ) noexcept nogil
        void (*scan_nearest)(const kf_scan *, const kf_panel *, kf_candidates *) noexcept nogil
        void (*scan_gains)(const kf_scan *, const kf_panel *, kf_gains *) noexcept nogil
        int32_t (*pick_flagged)(
            const int32_t *, const uint32_t *, int32_t, uint32_t, int32_t *
        ) noexcept nogil
        void (*loosen_bounds)(const kf_bounds *) noexcept nogil
        int32_t (*pick_beyond)(
            const float *, const int32_t *, int32_t, const float *, int32_t *
        ) noexcept nogil

    ctypedef enum kf_family:
        KF_EUCLIDEAN
        KF_MANHATTAN
        KF_SPARSE

    ctypedef struct kf_instruction_set:
        const char *name
        kf_kernels[3] float32, float64

    const kf_instruction_set *kf_supported_set(int index)


cdef extern from "<sched.h>" nogil:
    int sched_yield()


cdef extern from "pool.h" nogil:
    enum:
        KF_MAX_THREADS

    ctypedef void (*kf_task)(void *context, int64_t index, int worker) noexcept nogil
    void kf_parallel_for(kf_task task, void *context, int64_t n_tasks, int n_threads)
    double kf_clock()
