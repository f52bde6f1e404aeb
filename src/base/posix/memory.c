/* Huge pages and mapped files. */
#include "base/os.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Huge pages take fewer translations to read, and as a rule less time to fill. But where memory is
 * fragmented, or a hypervisor has taken the free ones back, getting them makes loading several
 * times slower. So the first is timed, and one that is slow brings a pause in the asking. */
void pl_os_ask_for_huge_pages(void *memory, size_t size) {
    static _Atomic double next_try;
    const double slowest_seconds = 2e-3, pause_seconds = 1;
    if (pl_now() < atomic_load(&next_try)) return;
    size_t skipped = -(uintptr_t)memory % PL_HUGE_PAGE;
    char *first = (char *)memory + skipped;
    if (madvise(first, PL_HUGE_PAGE, MADV_HUGEPAGE) != 0) return;
    double start = thread_seconds();
    *(volatile char *)first = 0;
    if (thread_seconds() - start > slowest_seconds)
        atomic_store(&next_try, pl_now() + pause_seconds);
    else
        madvise(first, (size - skipped) / PL_HUGE_PAGE * PL_HUGE_PAGE, MADV_HUGEPAGE);
}

/* Rounds outwards to whole pages. */
static void advise(void *start, size_t size, int advice) {
    size_t before = (uintptr_t)start % (uintptr_t)sysconf(_SC_PAGESIZE);
    madvise((char *)start - before, before + size, advice);
}

void pl_os_populate(void *memory, size_t size) {
    enum { POPULATE_WRITE = 23 }; /* Headers and kernels older than Linux 5.14 do not know it. */
    advise(memory, size, POPULATE_WRITE);
}

/* Surviving truncation
 *
 * Reading a mapping past the end of its file raises SIGBUS, and a file can be cut short at any
 * moment: copying another over it starts so. The handler puts zeros in place of the mapping, so
 * that the reader gets as far as verifying it. */

/* What the handler may know of a mapping. It can take no lock and must follow no pointer. */
typedef struct region {
    _Atomic(char *) start; /* NULL if there is no mapping. Set last, and cleared first. */
    atomic_size_t size;
    atomic_bool is_lost;
} region;

enum { MAX_REGIONS = 1 << 14 };
static region regions[MAX_REGIONS]; /* By descriptor. */
static struct sigaction earlier_action;

static bool put_zeros_around(const void *address) {
    for (region *r = regions; r < regions + MAX_REGIONS; r++) {
        char *start = atomic_load(&r->start);
        size_t size = atomic_load(&r->size);
        if (!start || (uintptr_t)address - (uintptr_t)start >= size ||
            start != atomic_load(&r->start))
            continue;
        atomic_store(&r->is_lost, true);
        return mmap(start, size, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
               start;
    }
    return false;
}

static void pass_on(int number, siginfo_t *info, void *context) {
    if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN) {
        sigaction(number, &earlier_action, NULL);
        raise(number);
    } else if (earlier_action.sa_flags & SA_SIGINFO) {
        earlier_action.sa_sigaction(number, info, context);
    } else {
        earlier_action.sa_handler(number);
    }
}

static void on_bus_error(int number, siginfo_t *info, void *context) {
    int code = errno;
    if (info->si_code != BUS_ADRERR || !put_zeros_around(info->si_addr))
        pass_on(number, info, context);
    errno = code;
}

static void install_handler(void) {
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGBUS, &action, &earlier_action);
}

/* The handler must not outlive a library that is unloaded. */
__attribute__((destructor)) static void remove_handler(void) {
    struct sigaction action;
    if (sigaction(SIGBUS, NULL, &action) == 0 && action.sa_sigaction == on_bus_error)
        sigaction(SIGBUS, &earlier_action, NULL);
}

/* Mappings */

/* Descriptors are handed out from the lowest up, so this leaves the program half of them. */
bool pl_os_can_map(int file) {
    struct rlimit limit;
    return file < MAX_REGIONS && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           (rlim_t)file < limit.rlim_cur / 2;
}

void *pl_os_map(int file, size_t size) {
    static atomic_bool has_handler;
    char *start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (start == MAP_FAILED) return NULL;
    pl_os_once(&has_handler, install_handler);
    atomic_store(&regions[file].is_lost, false);
    atomic_store(&regions[file].size, size);
    atomic_store(&regions[file].start, start);
    return start;
}

void pl_os_unmap(int file) {
    munmap(atomic_exchange(&regions[file].start, NULL), atomic_load(&regions[file].size));
}

bool pl_os_mapping_is_lost(int file) {
    return atomic_load(&regions[file].is_lost);
}

/* Rounding outwards is safe: the mapping is whole pages, and neighbours can be read again. */
void pl_os_evict(void *start, size_t size) {
    advise(start, size, MADV_DONTNEED);
}
