/* The thread pool. */
#ifndef KF_POOL_H
#define KF_POOL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { KF_MAX_THREADS = 1024 };

typedef void (*kf_task)(void *context, int64_t index, int worker);

/* Calls `task` once for each index below `n_tasks`, with `worker` below `n_threads`.
 * The caller is worker 0, and works alone while the pool is busy with another job.
 * Exported, as threadpoolctl recognises a library by a symbol. */
__attribute__((visibility("default"))) void kf_parallel_for(kf_task task, void *context,
                                                            int64_t n_tasks, int n_threads);

/* Seconds on a monotonic clock. */
double kf_clock(void);

#ifdef __cplusplus
}
#endif

#endif
