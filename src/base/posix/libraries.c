/* Opening shared libraries at run time. */
#include "base/os.h"

#ifdef PL_WITH_LIBRARIES

#include <dlfcn.h>
#include <string.h>

/* The loader has a lock of its own and runs the library's code, so plait's is taken only to publish
 * the result. */
const char *pl_os_bind_library(const char *library, const char *const *names, void *table,
                               atomic_bool *is_bound) {
    enum { MOST_NAMES = 64 };
    if (atomic_load(is_bound)) return NULL;
    void *source = RTLD_DEFAULT, *found[MOST_NAMES];
    if (!dlsym(source, names[0]) && !(source = dlopen(library, RTLD_NOW | RTLD_LOCAL)))
        return dlerror();
    size_t count = 0;
    for (; names[count]; count++)
        if (count == MOST_NAMES || !(found[count] = dlsym(source, names[count])))
            return count == MOST_NAMES ? "too many functions are wanted" : dlerror();
    pl_os_lock();
    if (!atomic_load(is_bound)) memcpy(table, found, count * sizeof *found);
    atomic_store(is_bound, true);
    pl_os_unlock();
    return NULL;
}

void pl_os_load_beside(void (*function)(void), const char *library) {
    Dl_info home;
    const char *slash = dladdr((void *)function, &home) ? strrchr(home.dli_fname, '/') : NULL;
    char path[PL_PATH_SIZE];
    if (slash && snprintf(path, sizeof path, "%.*s/%s", (int)(slash - home.dli_fname),
                          home.dli_fname, library) < PL_PATH_SIZE)
        dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

#else

const char *pl_os_bind_library(const char *library, const char *const *names, void *table,
                               atomic_bool *is_bound) {
    return "plait was built with PLAIT_CORE_ONLY, and opens no libraries";
}

void pl_os_load_beside(void (*function)(void), const char *library) {
}

#endif
