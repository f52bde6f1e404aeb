/* Compiled modules on the disk, so that a later process need not compile them again. The cache only
 * saves time: whatever goes wrong with it, the module is compiled. docs/devices.md has its format.
 */
#ifndef PL_DEVICE_DISK_CACHE_H
#define PL_DEVICE_DISK_CACHE_H

#include "device/device.h"

/* Whether the device's binaries are to be kept. */
bool pl_caches_modules(const pl_device *device);

/* The driver's module for this very source, device and compiler; or NULL. */
void *pl_load_cached_module(const pl_device *device, const pl_text *source);

void pl_cache_module(const pl_device *device, const pl_text *source, const pl_text *binary);

#endif
