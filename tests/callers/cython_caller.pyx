from libc.stdint cimport int32_t

from kmeans_fast.capi cimport KMF_FLOAT64, KMF_OK, kmf_api, kmf_import, kmf_workspace

cdef const kmf_api *api = kmf_import()


def step(const double[:, ::1] X, double[:, ::1] centers, int32_t[::1] labels, double[::1] sizes):
    """One iteration of Lloyd's algorithm, in place."""
    cdef kmf_workspace *work = NULL
    cdef Py_ssize_t n = X.shape[0]
    cdef int status
    with nogil:
        status = api.create(KMF_FLOAT64, n, X.shape[1], centers.shape[0], 0, &work)
        if status == KMF_OK:
            status = api.assign(work, &X[0, 0], n, &centers[0, 0], &labels[0], NULL)
        if status == KMF_OK:
            status = api.update(work, &X[0, 0], n, &labels[0], NULL, &centers[0, 0], &sizes[0])
        api.destroy(work)
    if status != KMF_OK:
        raise ValueError(api.explain(status).decode())
