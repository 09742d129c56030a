/* step(X, centers, labels, sizes): one iteration of Lloyd's algorithm, in place.
 *
 * The work is done on a thread that Python does not know, while the caller waits and keeps the
 * GIL. So a call that took the GIL would never return. */
#include <kmeans_fast.h>
#include <pthread.h>

static const kmf_api *api;

typedef struct {
    Py_buffer X, centers, labels, sizes;
    int64_t n_rows;
    kmf_workspace *work;
    int status;
} Job;

static void *run(void *argument) {
    Job *job = argument;
    job->status =
        api->assign(job->work, job->X.buf, job->n_rows, job->centers.buf, job->labels.buf, NULL);
    if (job->status == KMF_OK)
        job->status = api->update(job->work, job->X.buf, job->n_rows, job->labels.buf, NULL,
                                  job->centers.buf, job->sizes.buf);
    return NULL;
}

static PyObject *step(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Job job = {0};
    pthread_t thread;
    if (!PyArg_ParseTuple(arguments, "y*w*w*w*", &job.X, &job.centers, &job.labels, &job.sizes))
        return NULL;
    job.n_rows = job.labels.len / sizeof(int32_t);
    job.status = api->create(KMF_FLOAT64, job.n_rows, job.X.len / sizeof(double) / job.n_rows,
                             job.sizes.len / sizeof(double), 0, &job.work);
    if (job.status == KMF_OK) {
        if (pthread_create(&thread, NULL, run, &job) == 0)
            pthread_join(thread, NULL);
        else
            job.status = KMF_NO_MEMORY;
    }
    api->destroy(job.work);
    PyBuffer_Release(&job.X);
    PyBuffer_Release(&job.centers);
    PyBuffer_Release(&job.labels);
    PyBuffer_Release(&job.sizes);
    if (job.status != KMF_OK) return PyErr_Format(PyExc_ValueError, "%s", api->explain(job.status));
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"step", step, METH_VARARGS, NULL}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "c_caller", .m_methods = methods};

PyMODINIT_FUNC PyInit_c_caller(void) {
    api = kmf_import();
    return api == NULL ? NULL : PyModule_Create(&module);
}
