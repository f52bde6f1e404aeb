/* What the parts of the mock share. */
#ifndef PL_TESTS_CUDA_PARTS_H
#define PL_TESTS_CUDA_PARTS_H

#include "group.h"
#include "mock.h"

#include <cuda.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Calls */

/* What a function needs. Each includes those before it. */
typedef enum need { NOTHING, STARTED, CONTEXT, NO_CAPTURE } need;

/* Starts every function. It holds the mock's one lock until the function returns, counts the call,
 * and returns any error that is due. */
#define ENTER(needs)                                                                               \
    __attribute__((cleanup(unlock), unused)) int held = lock();                                    \
    int refusal = refusal_of(__func__, needs);                                                     \
    if (refusal) return refusal

int lock(void);
void unlock(const int *held);
int refusal_of(const char *function, need needs);
void count_call(const char *name);

long setting(const char *name, long otherwise);

/* Zeroed memory that counts among mock_cuda_objects(). */
void *create(size_t size);
void destroy(void *object);

/* Devices */

/* The error that is due to a thread that lacks what is needed. */
CUresult check_context(need needs);
CUcontext current_context(void);
int device_architecture(void);

/* Memory */

/* Where the host really has these bytes of the current context; NULL if no allocation has all. */
void *host_address(CUdeviceptr address, size_t size);

/* Streams */

/* Has a stream call `run` on a copy of `arguments`: later, or at each launch of the graph that it
 * is recording. */
CUresult enqueue(CUstream stream, CUresult (*run)(const void *arguments), const void *arguments,
                 size_t size);

/* Whether this thread is recording a graph, which is then spoilt. */
bool spoil_capture(void);

/* Threads */

/* Runs each thread of a group to its end. False if they do not all reach the same barriers. */
bool run_group(mock_group *group, int threads, void (*body)(const void *), const void *user);

#endif
