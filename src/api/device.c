#include "plait/device.h"

#include "device/device.h"

#include <string.h>

const char *plait_driver_name(int index) {
    return pl_driver_name(index);
}

plait_status plait_driver_count_devices(int index, int *out_count, plait_error *error) {
    pl_env env;
    pl_env_init(&env, NULL);
    *out_count = 0;
    if (pl_driver_name(index))
        pl_driver_count_devices(&env, index, out_count);
    else
        pl_fail(&env, PLAIT_INVALID_ARGUMENT, "there is no driver number %d", index);
    return pl_env_finish(&env, error);
}

plait_status plait_device_open(const char *name, plait_device **out_device, plait_error *error) {
    pl_env env;
    pl_env_init(&env, NULL);
    pl_device_open(&env, name ? name : "cpu", out_device);
    return pl_env_finish(&env, error);
}

const char *plait_device_name(const plait_device *device) {
    return device ? device->name : "cpu";
}

void plait_device_describe(const plait_device *device, plait_device_facts *out_facts, size_t size) {
    const pl_device_facts *own = &device->facts;
    const plait_device_facts facts = {own->model.text, own->memory,      own->compute_units,
                                      own->is_gpu,     own->has_float64, own->has_tensor_cores};
    memset(out_facts, 0, size);
    memcpy(out_facts, &facts, size < sizeof facts ? size : sizeof facts);
}

static const struct {
    char name[20];
    pl_device_counter own;
} counters[] = {
    [PLAIT_COUNT_KERNELS] = {"kernels", PL_COUNT_KERNELS},
    [PLAIT_COUNT_LAUNCHES] = {"launches", PL_COUNT_LAUNCHES},
    [PLAIT_COUNT_WAITS] = {"waits", PL_COUNT_WAITS},
    [PLAIT_COUNT_UPLOADS] = {"uploads", PL_COUNT_UPLOADS},
    [PLAIT_COUNT_UPLOADED_BYTES] = {"uploaded_bytes", PL_COUNT_UPLOADED_BYTES},
    [PLAIT_COUNT_DOWNLOADS] = {"downloads", PL_COUNT_DOWNLOADS},
    [PLAIT_COUNT_DOWNLOADED_BYTES] = {"downloaded_bytes", PL_COUNT_DOWNLOADED_BYTES},
    [PLAIT_COUNT_ALLOCATIONS] = {"allocations", PL_COUNT_ALLOCATIONS},
    [PLAIT_COUNT_COMPILATIONS] = {"compilations", PL_COUNT_COMPILATIONS},
    [PLAIT_COUNT_CACHE_HITS] = {"cache_hits", PL_COUNT_CACHE_HITS},
};

const char *plait_counter_name(plait_counter counter) {
    return (unsigned)counter < PL_COUNT(counters) ? counters[counter].name : NULL;
}

int64_t plait_device_count(const plait_device *device, plait_counter counter) {
    if (!device || !plait_counter_name(counter)) return 0;
    return atomic_load(&device->counts[counters[counter].own]);
}
