/* The clock, the process's limits, and text. */
#include "base/os.h"
#include "base/posix/cgroup.h"

#include <fnmatch.h>
#include <locale.h>
#include <sched.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

double pl_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static uint64_t tighter(uint64_t limit, uint64_t other) {
    return other > 0 && other < limit ? other : limit;
}

static uint64_t resource_limit(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : 0;
}

size_t pl_os_usable_memory(void) {
    uint64_t limit = SIZE_MAX / 2;
    long pages = sysconf(_SC_PHYS_PAGES);
    if (pages > 0) limit = tighter(limit, (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE));
    limit = tighter(limit, pl_cgroup_memory(""));
    limit = tighter(limit, resource_limit(RLIMIT_AS));
    return (size_t)tighter(limit, resource_limit(RLIMIT_DATA));
}

int pl_os_usable_cores(void) {
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    uint64_t cores = online > 0 ? (uint64_t)online : 1;
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        cores = tighter(cores, (uint64_t)CPU_COUNT(&allowed));
    return (int)tighter(cores, pl_cgroup_cores(""));
}

pl_arm_features pl_os_arm_features(void) {
#if defined(__aarch64__)
    enum { I8MM = 1 << 13, BF16 = 1 << 14 }; /* Bits of HWCAP2, which older headers lack. */
    unsigned long later = getauxval(AT_HWCAP2);
    return (pl_arm_features){getauxval(AT_HWCAP) & HWCAP_ASIMDDP, later & I8MM, later & BF16};
#else
    return (pl_arm_features){0};
#endif
}

bool pl_os_permit_amx(void) {
#if defined(__x86_64__)
    /* ARCH_REQ_XCOMP_PERM, which older headers lack, and the tiles' number in the saved state. */
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    return syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
#else
    return false;
#endif
}

long pl_os_process_id(void) {
    return getpid();
}

bool pl_os_entropy(void *out_bytes, size_t size) {
    return getentropy(out_bytes, size) == 0;
}

/* Text */

/* This is GNU's strerror_r(), which returns the words. */
const char *pl_os_error_text(int code, char *buffer, size_t size) {
    return strerror_r(code, buffer, size);
}

bool pl_os_glob_matches(const char *pattern, const char *text) {
    return fnmatch(pattern, text, 0) == 0;
}

void *pl_os_enter_c_locale(void) {
    locale_t c = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return c ? uselocale(c) : NULL;
}

void pl_os_leave_c_locale(void *previous) {
    if (previous) freelocale(uselocale(previous));
}
