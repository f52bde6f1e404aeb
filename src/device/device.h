/* A GPU, or another device that OpenCL drives. One is opened once, and lasts as long as the
 * process, as do the kernels that are compiled for it. Any number of threads may use it. */
#ifndef PL_DEVICE_DEVICE_H
#define PL_DEVICE_DEVICE_H

#include "base/dtype.h"
#include "base/text.h"

/* What has been asked of a device since it was opened. */
typedef enum pl_device_counter {
    PL_COUNT_KERNELS,  /* That have run, alone or in a replay. */
    PL_COUNT_LAUNCHES, /* Calls that started them. A replay is one. */
    PL_COUNT_WAITS,
    PL_COUNT_UPLOADS,
    PL_COUNT_UPLOADED_BYTES,
    PL_COUNT_DOWNLOADS,
    PL_COUNT_DOWNLOADED_BYTES,
    PL_COUNT_ALLOCATIONS,
    PL_COUNT_COMPILATIONS,
    PL_COUNT_CACHE_HITS, /* Modules that came from the disk instead. */
    PL_DEVICE_COUNTERS,
} pl_device_counter;

/* What a driver finds out. */
typedef struct pl_device_facts {
    pl_label model;    /* As its maker calls it. */
    pl_label compiler; /* All but the source that decides a binary: versions and options. */
    bool is_gpu;
    bool has_float64;
    bool has_tensor_cores;  /* Those of NVIDIA's Ampere and later, which take TF32. */
    bool caches_binaries;   /* Its compiler does, so well that plait's cache would cost time. */
    bool compiles_serially; /* Its compiler cannot be called from two threads at once. */
    int compute_units;
    uint64_t memory;
} pl_device_facts;

enum { PL_MODULE_BUCKETS = 1024 };

/* This is the public plait_device. */
typedef struct plait_device {
    const struct pl_driver *driver;
    int ordinal;
    char name[24]; /* "cuda:0" */
    pl_device_facts facts;
    void *state;         /* The driver's. */
    unsigned fork_count; /* When it was opened. */
    _Atomic int64_t counts[PL_DEVICE_COUNTERS];
    _Atomic(struct pl_kernel_module *) modules[PL_MODULE_BUCKETS]; /* By the hash of their keys. */
    atomic_int module_count;
} pl_device;

/* Opens "cuda", "opencl", or either with ":N". "cpu" gives NULL. */
plait_status pl_device_open(pl_env *env, const char *name, pl_device **out_device);

/* The drivers, by name; NULL past the last. */
const char *pl_driver_name(int index);

/* How many devices a driver has, which is at least 1. Otherwise it fails, and says why. */
plait_status pl_driver_count_devices(pl_env *env, int index, int *out_count);

/* The name of a device's driver. */
const char *pl_device_kind(const pl_device *device);

/* The element types that it can move, and those that it can compute with. */
pl_dtypes pl_device_stored_types(void);
pl_dtypes pl_device_number_types(const pl_device *device);

/* Whether the process has forked since the device was opened. No driver survives that. */
bool pl_device_is_lost(const pl_device *device);

/* Fails if so. */
plait_status pl_device_require(pl_env *env, const pl_device *device);

static inline void pl_device_count(pl_device *device, pl_device_counter counter, int64_t amount) {
    atomic_fetch_add_explicit(&device->counts[counter], amount, memory_order_relaxed);
}

#endif
