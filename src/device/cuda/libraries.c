#include "device/cuda/libraries.h"

#include "base/text.h"

#include <stdlib.h>

pl_cuda_functions pl_cuda;
pl_nvrtc_functions pl_nvrtc;
pl_cublas_functions pl_cublas;

#define SYMBOL(prefix, name, suffix, ...) #prefix #name suffix,

enum { OLDEST_DRIVER = 12, OLDEST_TOOLKIT = 11 };

plait_status pl_cuda_check(pl_env *env, unsigned result, const char *doing) {
    if (!result) return PLAIT_OK;
    if (result == PL_CUDA_ERROR_OUT_OF_MEMORY)
        return pl_fail(env, PLAIT_OUT_OF_MEMORY, "CUDA has no memory to %s", doing);
    const char *words = NULL;
    pl_cuda.GetErrorString(result, &words);
    return pl_fail(env, PLAIT_DEVICE_ERROR, "CUDA could not %s: %s (error %u)", doing,
                   words ? words : "the driver does not say why", result);
}

/* The driver */

static const char driver_name[] = "libcuda.so.1";

static int major_of(int version) {
    return version / 1000;
}

/* This is asked first, since an old driver lacks some of the other functions. */
static plait_status check_driver_version(pl_env *env) {
    static const char *const names[] = {"cuDriverGetVersion", NULL};
    static __typeof__(pl_cuda.DriverGetVersion) get_version;
    static atomic_bool is_bound;
    const char *why = pl_os_bind_library(driver_name, names, &get_version, &is_bound);
    if (why) return pl_fail(env, PLAIT_DEVICE_ERROR, "NVIDIA's driver is not installed (%s)", why);
    int version = 0;
    if (get_version(&version))
        return pl_fail(env, PLAIT_DEVICE_ERROR, "%s is the toolkit's stub, and not NVIDIA's driver",
                       driver_name);
    if (major_of(version) >= OLDEST_DRIVER) return PLAIT_OK;
    return pl_fail(env, PLAIT_DEVICE_ERROR,
                   "NVIDIA's driver is too old: it has CUDA %d.%d, and plait needs %d.0 or later",
                   major_of(version), version % 1000 / 10, OLDEST_DRIVER);
}

plait_status pl_cuda_load_driver(pl_env *env) {
    static const char *const names[] = {PL_CUDA_FUNCTIONS(SYMBOL) NULL};
    static atomic_bool is_bound;
    PL_TRY(check_driver_version(env));
    const char *why = pl_os_bind_library(driver_name, names, &pl_cuda, &is_bound);
    if (why) return pl_fail(env, PLAIT_DEVICE_ERROR, "NVIDIA's driver is incomplete (%s)", why);
    return pl_cuda_check(env, pl_cuda.Init(0), "start");
}

/* The toolkit */

typedef struct library {
    const char *name;
    const char *wheel;    /* Its folder in the Python packages of CUDA 11 and 12. */
    const char *minor_11; /* What its soname has after ".so.11". */
    const char *const *symbols;
    void *table;
    atomic_bool is_bound;
} library;

static int newest_toolkit(int architecture) {
    enum { TURING = 75, LAST_BEFORE_TURING = 12 };
    int version = 0;
    pl_cuda.DriverGetVersion(&version);
    return architecture < TURING ? LAST_BEFORE_TURING : major_of(version);
}

/* The loader comes first, since it also finds what the process has loaded already. It takes $ORIGIN
 * for plait's own folder, which in Python lies beside that of NVIDIA's packages; the package's
 * command is one folder deeper. */
static bool bind_release(library *self, int major) {
    pl_label file = {""}, in_wheel = {""};
    pl_label_printf(&file, "lib%s.so.%d%s", self->name, major, major == 11 ? self->minor_11 : "");
    if (major < 13)
        pl_label_printf(&in_wheel, "/%s/lib/", self->wheel);
    else
        pl_label_printf(&in_wheel, "/cu%d/lib/", major);
    const char *const folders[][2] = {
        {"", ""},
        {getenv("CUDA_HOME"), "/lib64/"},
        {getenv("CUDA_PATH"), "/lib64/"},
        {"$ORIGIN/../nvidia", in_wheel.text},
        {"$ORIGIN/../../nvidia", in_wheel.text},
        {getenv("CONDA_PREFIX"), "/lib/"},
        {"/usr/local/cuda", "/lib64/"},
    };
    for (int i = 0; i < PL_COUNT(folders); i++) {
        char path[PL_PATH_SIZE];
        if (folders[i][0] &&
            snprintf(path, sizeof path, "%s%s%s", folders[i][0], folders[i][1], file.text) <
                PL_PATH_SIZE &&
            !pl_os_bind_library(path, self->symbols, self->table, &self->is_bound))
            return true;
    }
    return false;
}

static bool bind_newest(library *self, int newest) {
    for (int major = newest; major >= OLDEST_TOOLKIT; major--)
        if (bind_release(self, major)) return true;
    return false;
}

plait_status pl_cuda_load_nvrtc(pl_env *env, int architecture) {
    static const char *const symbols[] = {PL_NVRTC_FUNCTIONS(SYMBOL) NULL};
    static library nvrtc = {"nvrtc", "cuda_nvrtc", ".2", symbols, &pl_nvrtc};
    int newest = newest_toolkit(architecture), major = 0, minor = 0;
    if (!bind_newest(&nvrtc, newest))
        return pl_fail(env, PLAIT_DEVICE_ERROR,
                       "NVRTC, which compiles the kernels, is not installed (libnvrtc.so.%d or an "
                       "earlier one); install the toolkit of CUDA %d, or set CUDA_HOME to it",
                       newest, newest);
    pl_nvrtc.Version(&major, &minor);
    if (major > newest)
        return pl_fail(env, PLAIT_DEVICE_ERROR,
                       "this process uses NVRTC %d.%d, but the driver and the GPU stop at CUDA %d",
                       major, minor, newest);
    /* NVRTC will ask the loader for this by name, and the loader may not know its folder. */
    pl_label builtins = {""};
    pl_label_printf(&builtins, "libnvrtc-builtins.so.%d.%d", major, minor);
    pl_os_load_beside((void (*)(void))pl_nvrtc.Version, builtins.text);
    return PLAIT_OK;
}

bool pl_cuda_load_cublas(int architecture) {
    static const char *const symbols[] = {PL_CUBLAS_FUNCTIONS(SYMBOL) NULL};
    static library cublas = {"cublas", "cublas", "", symbols, &pl_cublas};
    return bind_newest(&cublas, newest_toolkit(architecture));
}
