/* The work that one thread gives a device, a run at a time.
 *
 * Launches are only listed until a result is needed. Then whatever they lack is compiled at once,
 * and a list that is the same as in the last run is replayed, where the driver can do that. Small
 * tensors of the host, such as sizes, go to a table on the device, which is written only where it
 * has changed since the last run.
 *
 * Errors go to the run's environment, and are sticky: after one, nothing more is launched. */
#ifndef PL_DEVICE_QUEUE_H
#define PL_DEVICE_QUEUE_H

#include "device/memory.h"
#include "device/modules.h"

typedef struct pl_queue {
    pl_env *env; /* Of the run under way. */
    pl_device *device;
    plait_precision precision;
    /* Whether a run has shared tensors. Others may be using the memory that they have given back.
     */
    bool has_shared;
    /* The caller's name for the work that it is listing. */
    const void *site;
    /* The site at which a kernel met an index that was out of range, if that is the run's error. */
    const void *faulty_site;
} pl_queue;

/* `threads` compile its kernels, and outlive it. They may be NULL. */
plait_status pl_queue_create(pl_env *env, pl_device *device, pl_threads *threads,
                             plait_precision precision, pl_queue **out_queue);

/* Ignores NULL. */
void pl_queue_destroy(pl_queue *queue);

/* Between runs: frees the memory that earlier ones have left for later ones. */
void pl_queue_trim(pl_queue *queue);

/* Start and end a run. The second is called whatever has failed, and leaves no work under way. */
plait_status pl_queue_begin(pl_queue *queue, pl_env *env);
plait_status pl_queue_end(pl_queue *queue);

/* Has the run's work wait for that of other libraries, with which it shares tensors. */
void pl_queue_follow_others(pl_queue *queue);

/* Returns when all that is listed has been done. */
plait_status pl_queue_wait(pl_queue *queue);

/* Memory */

/* Gives a described tensor uninitialised memory on the device. */
plait_status pl_queue_allocate(pl_queue *queue, pl_tensor *tensor);

/* A dense tensor there, which is borrowed; without data on failure. It lasts until the queue is
 * told to drop the scratch memory since an earlier mark. */
pl_tensor pl_queue_scratch(pl_queue *queue, plait_dtype dtype, int rank, const int64_t *dims);
size_t pl_queue_mark(const pl_queue *queue);
void pl_queue_drop_scratch(pl_queue *queue, size_t mark);

/* `tensor` if it is on the device, and otherwise a borrowed copy there, which is only to be read.
 */
pl_tensor pl_queue_operand(pl_queue *queue, const pl_tensor *tensor);

/* Transfers, between tensors of one type and shape */

/* The device's tensor is dense. The host's is kept until the next wait; if it has no buffer, it
 * must last that long. */
plait_status pl_queue_write(pl_queue *queue, const pl_tensor *to, const pl_tensor *from);

/* Both are dense. It happens at the next wait, after all that is listed by then. */
plait_status pl_queue_read(pl_queue *queue, const pl_tensor *to, const pl_tensor *from);

/* Launching */

typedef struct pl_kernel_call {
    pl_kernel_module *module; /* NULL for a pl_library_product. */
    int entry;
    int64_t groups[3];      /* The last two count as 1 if they are 0. */
    const void *parameters; /* Without padding. */
    size_t parameter_bytes;
    /* Absent if they are NULL or have no data. The others are on the device, and the kernel may
     * reach each of their elements with an int. */
    const pl_tensor *const *operands;
    int operand_count;
} pl_kernel_call;

/* The last four fields of a call. */
#define PL_ARGUMENTS(parameters, ...)                                                              \
    &(parameters), sizeof(parameters), (const pl_tensor *[]){__VA_ARGS__},                         \
        (int)(sizeof((const pl_tensor *[]){__VA_ARGS__}) / sizeof(const pl_tensor *))

/* A module that will be compiled before anything more runs; NULL on failure. */
pl_kernel_module *pl_queue_module(pl_queue *queue, const pl_kernel_source *source, const void *key,
                                  size_t key_size);

/* Refuses a tensor that cannot be an operand, if kernels will read it through another view. */
plait_status pl_queue_check(pl_queue *queue, const pl_tensor *operand);

/* Lists a launch, unless it has no groups. */
void pl_queue_launch(pl_queue *queue, const pl_kernel_call *call);

/* The operand in which a kernel reports a pl_index_fault, which the next wait turns into an error.
 */
pl_tensor pl_queue_fault_record(pl_queue *queue);

/* Whether it can launch a pl_library_product. */
bool pl_queue_has_library_products(pl_queue *queue);

#endif
