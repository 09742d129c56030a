# Declarations of include/kmeans_fast.h, which documents them.
from libc.stdint cimport int32_t, int64_t


cdef extern from "kmeans_fast.h":
    enum:
        KMF_API_VERSION

    enum:
        KMF_FLOAT32
        KMF_FLOAT64

    enum:
        KMF_OK
        KMF_BAD_ARGUMENT
        KMF_BAD_LABEL
        KMF_BAD_WEIGHT
        KMF_BAD_VALUE
        KMF_NO_MEMORY

    ctypedef struct kmf_workspace

    ctypedef struct kmf_api:
        int version
        int (*create)(
            int type, int64_t max_rows, int64_t n_features, int64_t n_clusters, int n_threads,
            kmf_workspace **workspace,
        ) noexcept nogil
        void (*destroy)(kmf_workspace *workspace) noexcept nogil
        int (*assign)(
            kmf_workspace *workspace, const void *X, int64_t n_rows, const void *centers,
            int32_t *labels, double *sq_distances,
        ) noexcept nogil
        int (*update)(
            kmf_workspace *workspace, const void *X, int64_t n_rows, const int32_t *labels,
            const double *weights, void *centers, double *sizes,
        ) noexcept nogil
        const char *(*explain)(int status) noexcept nogil

    const kmf_api *kmf_import() except NULL
