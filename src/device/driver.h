/* What differs between CUDA and OpenCL. The rest of the back end is written once, above this.
 *
 * A function that fails records why: PLAIT_OUT_OF_MEMORY if the device is full, and otherwise
 * PLAIT_DEVICE_ERROR. Any thread may call any function, but a stream, and the kernels and
 * recordings that it uses, belong to one at a time. */
#ifndef PL_DEVICE_DRIVER_H
#define PL_DEVICE_DRIVER_H

#include "device/device.h"
#include "plait/session.h"

/* A place in an allocation. Both fields are 0 for an absent operand. */
typedef struct pl_address {
    void *allocation;
    uint64_t offset;
} pl_address;

/* With parameters of at most 512 bytes, this many fit the 1,024 that OpenCL promises. */
enum { PL_MOST_OPERANDS = 24 };

/* A kernel's arguments are its parameters, as one structure, and then its operands, in the form
 * that kernels/prelude.cl declares for the driver. A group has PL_GROUP_THREADS. */
typedef struct pl_launch {
    void *kernel; /* NULL for a product by the vendor's library, whose parameters are below. */
    uint32_t groups[3];
    int operand_count;
    const pl_address *operands;
    const void *parameters;
    size_t parameter_bytes;
} pl_launch;

/* c = a b for each of `batches`, on the float32 operands a, b and c. Strides are in elements. Of a
 * matrix's two, one is 1 and the other is at least the length of the axis that has that 1. The
 * rows of c are dense. */
typedef struct pl_library_product {
    int32_t rows, columns, depth, batches;
    int32_t a_batch, a_row, a_depth;
    int32_t b_batch, b_depth, b_column;
    int32_t c_batch;
    int32_t precision; /* A plait_precision. */
} pl_library_product;

typedef struct pl_driver {
    const char *name;
    /* Whether an allocation's handle is its address on the device. */
    bool has_addresses;

    /* Loads the vendor's libraries. It fails, and says why, unless there is a device. */
    plait_status (*count_devices)(pl_env *env, int *out_count);
    /* Sets the facts and the state of a device whose ordinal is under that count. */
    plait_status (*open)(pl_env *env, pl_device *device);
    /* For a device that nothing has used. */
    void (*close)(pl_device *device);

    /* At least one byte, aligned to 128 or more. No work that is under way uses what is freed. */
    plait_status (*allocate)(pl_env *env, const pl_device *device, size_t size, void **out_handle);
    void (*free)(const pl_device *device, void *handle);

    /* Makes a module from source, and appends its binary to `binary` unless that is NULL. */
    plait_status (*compile)(pl_env *env, const pl_device *device, const char *source,
                            pl_text *binary, void **out_module);
    plait_status (*load)(pl_env *env, const pl_device *device, plait_string binary,
                         void **out_module);
    void (*unload)(const pl_device *device, void *module);
    plait_status (*find_kernel)(pl_env *env, const pl_device *device, void *module,
                                const char *name, void **out_kernel);
    void (*release_kernel)(void *kernel); /* May be NULL. */

    /* A stream does its work in order, and some time after it is asked to. So the host's side of a
     * transfer must stay as it is until the next wait. */
    plait_status (*open_stream)(pl_env *env, const pl_device *device, void **out_stream);
    void (*close_stream)(void *stream);
    plait_status (*write)(pl_env *env, void *stream, pl_address to, const void *from, size_t size);
    plait_status (*read)(pl_env *env, void *stream, void *to, pl_address from, size_t size);
    plait_status (*launch)(pl_env *env, void *stream, const pl_launch *launch);
    plait_status (*wait)(pl_env *env, void *stream);

    /* The rest may be NULL. */

    /* Has the stream's later work wait for what other libraries have given the default stream. */
    plait_status (*follow_default_stream)(pl_env *env, void *stream);
    /* Whether the stream can launch products by the vendor's library. */
    bool (*has_library_products)(void *stream);

    /* Between these two, launches are recorded and not run. The second is called even after a
     * failure. `*recording` is NULL or an earlier one, which it updates or replaces. */
    plait_status (*begin_recording)(pl_env *env, void *stream);
    plait_status (*end_recording)(pl_env *env, void *stream, void **recording);
    plait_status (*replay)(pl_env *env, void *stream, void *recording);
    void (*forget)(void *stream, void *recording);
} pl_driver;

extern const pl_driver pl_cuda_driver, pl_opencl_driver;

#endif
