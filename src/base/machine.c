#include "base/machine.h"

#include <fcntl.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* Reads the two numbers that a kernel file starts with; each is 0 if it is absent or "max". */
static void read_numbers(const char *path, uint64_t out_numbers[2]) {
    char text[64] = {0}, *rest = text;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        if (read(file, text, sizeof text - 1) < 0) text[0] = '\0';
        close(file);
    }
    out_numbers[0] = strtoull(text, &rest, 10);
    out_numbers[1] = strtoull(rest, NULL, 10);
}

static uint64_t tighter(uint64_t limit, uint64_t other) {
    return other > 0 && other < limit ? other : limit;
}

static uint64_t file_limit(const char *path) {
    uint64_t numbers[2];
    read_numbers(path, numbers);
    return numbers[0];
}

static uint64_t resource_limit(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : 0;
}

size_t pl_usable_memory(void) {
    uint64_t limit = SIZE_MAX / 2;
    long pages = sysconf(_SC_PHYS_PAGES);
    if (pages > 0) limit = tighter(limit, (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE));
    limit = tighter(limit, file_limit("/sys/fs/cgroup/memory.max"));
    limit = tighter(limit, file_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes"));
    limit = tighter(limit, resource_limit(RLIMIT_AS));
    return (size_t)tighter(limit, resource_limit(RLIMIT_DATA));
}

int pl_usable_cores(void) {
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    uint64_t cores = online > 0 ? (uint64_t)online : 1;
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        cores = tighter(cores, (uint64_t)CPU_COUNT(&allowed));
    uint64_t quota[2];
    read_numbers("/sys/fs/cgroup/cpu.max", quota);
    if (quota[1] > 0) cores = tighter(cores, (quota[0] + quota[1] - 1) / quota[1]);
    return (int)cores;
}
