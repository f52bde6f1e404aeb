#include "device/device.h"

#include "base/memory.h"
#include "device/driver.h"

#include <stdlib.h>
#include <string.h>

static const pl_driver *const drivers[] = {&pl_cuda_driver, &pl_opencl_driver};

enum { MOST_DEVICES = 64 };

static _Atomic(pl_device *) opened[PL_COUNT(drivers)][MOST_DEVICES];

/* One more than the fork count at which each driver was first used; 0 until then. */
static atomic_uint first_used[PL_COUNT(drivers)];

static plait_status refuse_fork(pl_env *env, const char *name) {
    return pl_fail(env, PLAIT_DEVICE_ERROR,
                   "%s was in use when this process was forked, and its driver does not survive "
                   "that; start the process afresh instead",
                   name);
}

const char *pl_driver_name(int index) {
    return index >= 0 && index < PL_COUNT(drivers) ? drivers[index]->name : NULL;
}

plait_status pl_driver_count_devices(pl_env *env, int index, int *out_count) {
    *out_count = 0;
    pl_os_lock(); /* From the first use of the lock, forks are counted. */
    pl_os_unlock();
    unsigned then = atomic_load(&first_used[index]), now = pl_os_fork_count() + 1;
    if (then != 0 && then != now) return refuse_fork(env, drivers[index]->name);
    PL_TRY(drivers[index]->count_devices(env, out_count));
    atomic_store(&first_used[index], now);
    if (*out_count > MOST_DEVICES) *out_count = MOST_DEVICES;
    return PLAIT_OK;
}

/* The ordinal in a name that starts with the driver's, or -1 if it is no such name. */
static long ordinal_in(const char *name, const pl_driver *driver) {
    size_t length = strlen(driver->name);
    if (strncmp(name, driver->name, length) != 0) return -1;
    const char *rest = name + length;
    if (!*rest) return 0;
    size_t digits = strspn(rest + 1, "0123456789");
    return *rest == ':' && digits > 0 && !rest[1 + digits] ? strtol(rest + 1, NULL, 10) : -1;
}

/* Two threads may both open a device; one of them closes its own again. */
static pl_device *open_once(pl_env *env, int index, int ordinal) {
    _Atomic(pl_device *) *shared = &opened[index][ordinal];
    pl_device *known = atomic_load(shared);
    if (known) return known;
    plait_context *context = env->context;
    env->context = NULL; /* The device outlives any other. */
    pl_device *device = pl_alloc_zeroed(env, 1, sizeof *device);
    if (device) {
        device->driver = drivers[index];
        device->ordinal = ordinal;
        device->fork_count = pl_os_fork_count();
        snprintf(device->name, sizeof device->name, "%s:%d", drivers[index]->name, ordinal);
        drivers[index]->open(env, device);
    }
    env->context = context;
    if (!pl_failed(env) && atomic_compare_exchange_strong(shared, &known, device)) return device;
    if (!pl_failed(env)) drivers[index]->close(device);
    pl_free(device);
    return known;
}

plait_status pl_device_open(pl_env *env, const char *name, pl_device **out_device) {
    *out_device = NULL;
    if (strcmp(name, "cpu") == 0) return PLAIT_OK;
    for (int index = 0, count; index < PL_COUNT(drivers); index++) {
        long ordinal = ordinal_in(name, drivers[index]);
        if (ordinal < 0) continue;
        if (pl_driver_count_devices(env, index, &count) == PLAIT_OK && ordinal >= count)
            pl_fail(env, PLAIT_DEVICE_ERROR, "the last is %s:%d", drivers[index]->name, count - 1);
        if (!pl_failed(env)) *out_device = open_once(env, index, (int)ordinal);
        return pl_error_prefix(env, "the device %s is not available", name);
    }
    return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                   "'%s' is not a device; the names are cpu, cuda[:N] and opencl[:N]", name);
}

const char *pl_device_kind(const pl_device *device) {
    return device->driver->name;
}

pl_dtypes pl_device_stored_types(void) {
    return PL_NUMBERS;
}

pl_dtypes pl_device_number_types(const pl_device *device) {
    const pl_dtypes packed =
        1 << PLAIT_INT4 | 1 << PLAIT_UINT4 | 1 << PLAIT_INT2 | 1 << PLAIT_UINT2;
    return PL_F32 | PL_HALVES | (device->facts.has_float64 ? PL_F64 : 0) | (PL_INTEGERS & ~packed) |
           1 << PLAIT_BOOL;
}

bool pl_device_is_lost(const pl_device *device) {
    return device->fork_count != pl_os_fork_count();
}

plait_status pl_device_require(pl_env *env, const pl_device *device) {
    return pl_device_is_lost(device) ? refuse_fork(env, device->name) : PLAIT_OK;
}
