#include "base/machine.h"

#include "base/cgroup.h"

#include <sched.h>
#include <stdint.h>
#include <sys/resource.h>
#include <unistd.h>

static uint64_t tighter(uint64_t limit, uint64_t other) {
    return other > 0 && other < limit ? other : limit;
}

static uint64_t resource_limit(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : 0;
}

size_t pl_usable_memory(void) {
    uint64_t limit = SIZE_MAX / 2;
    long pages = sysconf(_SC_PHYS_PAGES);
    if (pages > 0) limit = tighter(limit, (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE));
    limit = tighter(limit, pl_cgroup_memory(""));
    limit = tighter(limit, resource_limit(RLIMIT_AS));
    return (size_t)tighter(limit, resource_limit(RLIMIT_DATA));
}

int pl_usable_cores(void) {
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    uint64_t cores = online > 0 ? (uint64_t)online : 1;
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        cores = tighter(cores, (uint64_t)CPU_COUNT(&allowed));
    return (int)tighter(cores, pl_cgroup_cores(""));
}
