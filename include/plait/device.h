/* GPUs, and the other devices that OpenCL drives.
 *
 * To compute on one it is enough to name it in the options of a session. This header is for finding
 * out which there are, and for keeping tensors on one. A device is opened once and lasts as long as
 * the process, but does not work in a forked child. Any number of threads may use it. */
#ifndef PLAIT_DEVICE_H
#define PLAIT_DEVICE_H

#include "plait/value.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_device plait_device;

/* The name of driver number `index`, such as "cuda" or "opencl"; NULL past the last. */
PLAIT_API const char *plait_driver_name(int index);

/* How many devices that driver has. If it has none, the call fails and says why. */
PLAIT_API plait_status plait_driver_count_devices(int index, int *out_count, plait_error *error);

/* Opens a device by its driver's name, with ":N" for another than the first. OpenCL's GPUs come
 * before its other devices. "cpu" gives NULL. */
PLAIT_API plait_status plait_device_open(const char *name, plait_device **out_device,
                                         plait_error *error);

/* Its full name, such as "cuda:0"; "cpu" for NULL. */
PLAIT_API const char *plait_device_name(const plait_device *device);

typedef struct plait_device_facts {
    const char *model; /* As its maker calls it. The text lasts as long as the process. */
    uint64_t memory;   /* In bytes. */
    int compute_units;
    bool is_gpu;
    bool has_float64;
    bool has_tensor_cores; /* On which a lower plait_precision is quicker. */
} plait_device_facts;

/* `size` is `sizeof *out_facts`. */
PLAIT_API void plait_device_describe(const plait_device *device, plait_device_facts *out_facts,
                                     size_t size);

typedef enum plait_counter {
    PLAIT_COUNT_KERNELS = 0, /* That have run, alone or in a replay. */
    PLAIT_COUNT_LAUNCHES,    /* Calls that started them. A replay is one. */
    PLAIT_COUNT_WAITS,
    PLAIT_COUNT_UPLOADS,
    PLAIT_COUNT_UPLOADED_BYTES,
    PLAIT_COUNT_DOWNLOADS,
    PLAIT_COUNT_DOWNLOADED_BYTES,
    PLAIT_COUNT_ALLOCATIONS,
    PLAIT_COUNT_COMPILATIONS,
    PLAIT_COUNT_CACHE_HITS, /* Kernels that came from the disk instead. */
} plait_counter;

/* "kernels", "uploaded_bytes" and so on; NULL past the last. */
PLAIT_API const char *plait_counter_name(plait_counter counter);

/* What all the threads of the process have asked of a device since it was opened. */
PLAIT_API int64_t plait_device_count(const plait_device *device, plait_counter counter);

/* Tensors on a device
 *
 * Such a value's kind is PLAIT_DEVICE_TENSOR. It has a type, a shape and strides, but no data that
 * the host can read. It can be sliced, reshaped, shared and put in containers. A session or a
 * derivative on its device takes it as an input, and a session also as a donated one, and as the
 * destination of PLAIT_OUTPUT_BIND or PLAIT_OUTPUT_GROW. Any other function that needs its elements
 * refuses it. Its memory does not count against a context's budget.
 *
 * Every call has finished on the device when it returns. On CUDA, one that uses such tensors first
 * waits for the work in the legacy default stream. */

/* The device that has a tensor's elements; NULL for the host, and for any other kind of value. */
PLAIT_API plait_device *plait_tensor_device(const plait_value *value);

/* As plait_tensor_create(), on a device or, if that is NULL, the host. `data` is the host's. */
PLAIT_API plait_status plait_tensor_create_on(plait_context *context, plait_device *device,
                                              plait_dtype dtype, int rank, const int64_t *dims,
                                              const void *data, plait_value **out_value,
                                              plait_error *error);

/* Makes a value whose tensors are row-major copies on a device or, if that is NULL, the host. */
PLAIT_API plait_status plait_value_copy_to(plait_context *context, const plait_value *value,
                                           plait_device *device, plait_value **out_value,
                                           plait_error *error);

/* Copies elements between tensors of numbers that have one type and shape, wherever each lies. */
PLAIT_API plait_status plait_tensor_transfer(plait_context *context, plait_value *to,
                                             const plait_value *from, plait_error *error);

typedef struct plait_device_address {
    void *handle;    /* A CUdeviceptr of the device's primary context, or a cl_mem. */
    uint64_t offset; /* In bytes, from there to element [0, ..., 0]. */
} plait_device_address;

/* Where a tensor on a device lies; zeros for any other value. A cl_mem tells plait's cl_context. */
PLAIT_API plait_device_address plait_tensor_address(const plait_value *value);

/* As plait_tensor_adopt(), for another library's memory on a device. A cl_mem must be of plait's
 * context. plait cannot see that two adoptions of one cl_mem overlap, so where a run writes to it,
 * adopt it once and make the other views with plait_tensor_slice(). */
PLAIT_API plait_status plait_tensor_adopt_on(plait_context *context, plait_device *device,
                                             plait_dtype dtype, int rank, const int64_t *dims,
                                             const int64_t *strides, plait_device_address address,
                                             void (*release)(void *user), void *user,
                                             plait_value **out_value, plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
