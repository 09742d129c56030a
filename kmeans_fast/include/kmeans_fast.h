/* The two steps of k-means for native code in a Python process. C99 or C++.
 *
 * Put kmeans_fast.get_include() on the include path. There is nothing to link.
 *
 * The GIL:  kmf_import       needs it held.
 *           create, destroy  take it themselves, so they may be called with or without it.
 *           assign, update   never take it, even to report an error. Ctrl-C does not stop them.
 */
#ifndef KMEANS_FAST_H
#define KMEANS_FAST_H

#include <Python.h>
#include <stdint.h>

/* A later version only adds to the end of kmf_api and to the enums. */
#define KMF_API_VERSION 1

enum { KMF_FLOAT32 = 4, KMF_FLOAT64 = 8 };

/* After any status but KMF_OK the outputs mean nothing, and the workspace can be used again. */
enum {
    KMF_OK = 0,
    KMF_BAD_ARGUMENT = 1, /* a null or misaligned pointer, or a type or count out of range */
    KMF_BAD_LABEL = 2,    /* a label outside 0 to n_clusters - 1 */
    KMF_BAD_WEIGHT = 3,   /* a negative or NaN weight, or a largest outside 1e-100 to 1e100 */
    KMF_BAD_VALUE = 4,    /* NaN or infinity, or squared distances that overflow or underflow */
    KMF_NO_MEMORY = 5
};

/* Scratch memory for one shape of problem. It serves one call at a time. */
typedef struct kmf_workspace kmf_workspace;

/* All arrays are the caller's, in C order, and do not overlap. No pointer is used after a call.
 * X is n_rows by n_features and centers is n_clusters by n_features, both of the workspace's type.
 * n_rows runs from 0 to max_rows. */
typedef struct kmf_api {
    int version;

    /* n_threads of 0 is the package's default at this moment. */
    int (*create)(int type, int64_t max_rows, int64_t n_features, int64_t n_clusters, int n_threads,
                  kmf_workspace **workspace);

    /* Does nothing with NULL. */
    void (*destroy)(kmf_workspace *workspace);

    /* Each row's nearest centre, with ties to the lowest index. sq_distances may be NULL. */
    int (*assign)(kmf_workspace *workspace, const void *X, int64_t n_rows, const void *centers,
                  int32_t *labels, double *sq_distances);

    /* Each cluster's mean, NaN if it is empty, and its total weight. weights may be NULL. */
    int (*update)(kmf_workspace *workspace, const void *X, int64_t n_rows, const int32_t *labels,
                  const double *weights, void *centers, double *sizes);

    /* A sentence about a status, in static memory. Never takes the GIL. */
    const char *(*explain)(int status);
} kmf_api;

/* The functions, which last as long as the process; or NULL with a Python exception set. */
static inline const kmf_api *kmf_import(void) {
    const kmf_api *api = (const kmf_api *)PyCapsule_Import("kmeans_fast.capi._capsule", 0);
    if (api != NULL && api->version < KMF_API_VERSION) {
        PyErr_Format(PyExc_ImportError,
                     "This module needs version %d of kmeans_fast's C API, but version %d is "
                     "installed. Upgrade kmeans_fast.",
                     KMF_API_VERSION, api->version);
        return NULL;
    }
    return api;
}

#endif
