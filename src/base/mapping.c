#include "base/mapping.h"

#include "base/memory.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct mapping {
    pl_buffer buffer;
    int file;
    struct stat facts;
    char path[];
} mapping;

/* Surviving truncation
 *
 * Reading a mapping past the end of its file raises SIGBUS, and a file can be cut short at any
 * moment: copying another over it starts so. The handler puts zeros in place of the mapping, so
 * that the reader gets as far as verifying it. */

/* What the handler may know of a mapping. It can take no lock and must follow no pointer. */
typedef struct region {
    _Atomic(char *) start; /* NULL if there is no mapping. Set last, and cleared first. */
    atomic_size_t size;
    atomic_bool is_spoilt;
} region;

static region regions[1 << 14]; /* By descriptor. */
static struct sigaction earlier_action;

static bool put_zeros_around(const void *address) {
    for (region *r = regions; r < regions + PL_COUNT(regions); r++) {
        char *start = atomic_load(&r->start);
        size_t size = atomic_load(&r->size);
        if (!start || (uintptr_t)address - (uintptr_t)start >= size ||
            start != atomic_load(&r->start))
            continue;
        atomic_store(&r->is_spoilt, true);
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
bool pl_mapping_can_keep(int file) {
    struct rlimit limit;
    return file < PL_COUNT(regions) && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           (rlim_t)file < limit.rlim_cur / 2;
}

static void destroy(pl_buffer *buffer) {
    mapping *self = (mapping *)buffer;
    atomic_store(&regions[self->file].start, NULL);
    munmap(buffer->data, buffer->size);
    close(self->file);
    pl_free(self);
}

pl_buffer *pl_mapping_adopt(pl_env *env, void *data, int file, const struct stat *facts,
                            const char *path) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    size_t size = (size_t)facts->st_size, path_size = strlen(path) + 1;
    mapping *self = pl_alloc(env, 1, sizeof *self + path_size);
    if (!self) {
        munmap(data, size);
        close(file);
        return NULL;
    }
    *self = (mapping){{1, PL_BUFFER_MAPPED, data, size, NULL, destroy}, file, *facts};
    memcpy(self->path, path, path_size);
    pthread_once(&once, install_handler);
    atomic_store(&regions[file].is_spoilt, false);
    atomic_store(&regions[file].size, size);
    atomic_store(&regions[file].start, data);
    return &self->buffer;
}

/* Not by st_ctim, which also moves when the file is renamed, linked or replaced. */
bool pl_file_is_same(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool pl_file_has_changed(int file, const struct stat *facts) {
    struct stat now;
    return fstat(file, &now) != 0 || !pl_file_is_same(&now, facts);
}

plait_status pl_mapping_verify(pl_env *env, const pl_buffer *buffer) {
    if (!buffer || buffer->kind != PL_BUFFER_MAPPED) return pl_status(env);
    const mapping *self = (const mapping *)buffer;
    atomic_bool *is_spoilt = &regions[self->file].is_spoilt;
    if (pl_file_has_changed(self->file, &self->facts)) atomic_store(is_spoilt, true);
    if (!atomic_load(is_spoilt)) return pl_status(env);
    env->error.status = PLAIT_OK;
    return pl_fail(env, PLAIT_IO_ERROR,
                   "the file %s was changed while in use, so load it again; to replace such a file "
                   "safely, rename another over it",
                   self->path);
}

plait_status pl_mappings_verify(pl_env *env, const pl_mappings *list) {
    for (; list; list = list->next)
        pl_mapping_verify(env, list->buffer);
    return pl_status(env);
}
