/* Compiles a source with the real NVRTC, just as the driver does, and prints what the assembler
 * says of each kernel's registers and spills. It needs no GPU.
 *
 *   report_kernels ARCHITECTURE SOURCE [CUBIN] */
#include "base/file.h"
#include "base/memory.h"
#include "device/cuda/compiler.h"
#include "device/cuda/libraries.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>

static unsigned toolkit_version(int *out_version) {
    *out_version = CUDA_VERSION;
    return 0;
}

static pl_nvrtc_functions real;

static unsigned compile_aloud(nvrtcProgram program, int count, const char *const *options) {
    const char *all[32] = {"--ptxas-options=--verbose", "--no-cache"};
    memcpy(all + 2, options, (size_t)count * sizeof *options);
    unsigned result = real.CompileProgram(program, count + 2, all);
    size_t size = 0;
    real.GetProgramLogSize(program, &size);
    char *log = calloc(size + 1, 1);
    real.GetProgramLog(program, log);
    puts(log);
    free(log);
    return result;
}

static void report(pl_env *env, int architecture, const pl_buffer *file, const char *cubin_path) {
    pl_cuda_target target;
    pl_text source = {.env = env}, image = {.env = env};
    pl_cuda.DriverGetVersion = toolkit_version;
    if (pl_cuda_choose_target(env, architecture, &target)) return;
    real = pl_nvrtc;
    pl_nvrtc.CompileProgram = compile_aloud;
    pl_text_append(&source, file->data, file->size);
    if (pl_cuda_compile(env, target, source.data, &image) == PLAIT_OK && cubin_path)
        pl_file_write(env, cubin_path, image.data, image.size);
    pl_free(source.data);
    pl_free(image.data);
}

int main(int argc, char **argv) {
    if (argc < 3) return EXIT_FAILURE;
    pl_env env;
    pl_env_init(&env, NULL);
    pl_buffer *file = pl_file_read(&env, argv[2]);
    if (file) report(&env, (int)strtol(argv[1], NULL, 10), file, argv[3]);
    pl_buffer_release(file);
    if (pl_failed(&env)) fprintf(stderr, "%s\n", env.error.message);
    return pl_failed(&env) ? EXIT_FAILURE : EXIT_SUCCESS;
}
