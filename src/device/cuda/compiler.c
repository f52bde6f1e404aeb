#include "device/cuda/compiler.h"

#include "base/memory.h"
#include "device/cuda/libraries.h"

/* Sums are fused only where a kernel says so, as on the CPU. The text that the CPU's code shares
 * has no __device__, and has hexadecimal floats. Warnings would crowd an error out of a message. */
static const char *const options[] = {"-fmad=false", "-default-device", "-std=c++17", "-w"};

static plait_status check(pl_env *env, unsigned result) {
    if (!result) return PLAIT_OK;
    if (result == PL_NVRTC_ERROR_OUT_OF_MEMORY)
        return pl_fail(env, PLAIT_OUT_OF_MEMORY, "NVRTC has no memory to compile a kernel");
    return pl_fail(env, PLAIT_DEVICE_ERROR, "NVRTC failed with error %u", result);
}

plait_status pl_cuda_choose_target(pl_env *env, int architecture, pl_cuda_target *out_target) {
    int count = 0, best = 0;
    PL_TRY(pl_cuda_load_nvrtc(env, architecture));
    PL_TRY(check(env, pl_nvrtc.GetNumSupportedArchs(&count)));
    int *known = pl_alloc(env, (size_t)count, sizeof *known);
    if (known && check(env, pl_nvrtc.GetSupportedArchs(known)) == PLAIT_OK)
        for (int i = 0; i < count; i++)
            if (known[i] <= architecture && known[i] > best) best = known[i];
    pl_free(known);
    *out_target = (pl_cuda_target){best, best != architecture};
    if (best > 0) return PLAIT_OK;
    return pl_fail(env, PLAIT_DEVICE_ERROR, "its compute capability, %d.%d, is too old for NVRTC",
                   architecture / 10, architecture % 10);
}

static pl_label option_for(pl_cuda_target target) {
    pl_label option = {""};
    pl_label_printf(&option, "-arch=%s_%d", target.is_ptx ? "compute" : "sm", target.architecture);
    return option;
}

pl_label pl_cuda_compiler_label(pl_cuda_target target) {
    int major = 0, minor = 0;
    pl_nvrtc.Version(&major, &minor);
    pl_label label = {""};
    pl_label_printf(&label, "NVRTC %d.%d %s", major, minor, option_for(target).text);
    for (int i = 0; i < PL_COUNT(options); i++)
        pl_label_printf(&label, " %s", options[i]);
    return label;
}

/* Appends one of a program's results. */
static void take(pl_env *env, nvrtcProgram program, unsigned (*measure)(nvrtcProgram, size_t *),
                 unsigned (*get)(nvrtcProgram, char *), pl_text *text) {
    size_t size = 0;
    char *bytes = check(env, measure(program, &size)) ? NULL : pl_alloc(env, size, 1);
    if (bytes && check(env, get(program, bytes)) == PLAIT_OK) pl_text_append(text, bytes, size);
    pl_free(bytes);
}

static void refuse_source(pl_env *env, nvrtcProgram program, unsigned result) {
    pl_text log = {.env = env};
    if (result != PL_NVRTC_ERROR_OUT_OF_MEMORY)
        take(env, program, pl_nvrtc.GetProgramLogSize, pl_nvrtc.GetProgramLog, &log);
    if (log.data && *log.data) pl_fail(env, PLAIT_DEVICE_ERROR, "%s", log.data);
    check(env, result);
    pl_free(log.data);
}

plait_status pl_cuda_compile(pl_env *env, pl_cuda_target target, const char *source,
                             pl_text *image) {
    pl_label architecture = option_for(target);
    const char *all[PL_COUNT(options) + 1] = {architecture.text};
    for (int i = 0; i < PL_COUNT(options); i++)
        all[i + 1] = options[i];
    nvrtcProgram program;
    PL_TRY(check(env, pl_nvrtc.CreateProgram(&program, source, "plait.cu", 0, NULL, NULL)));
    unsigned result = pl_nvrtc.CompileProgram(program, PL_COUNT(all), all);
    if (result)
        refuse_source(env, program, result);
    else if (target.is_ptx)
        take(env, program, pl_nvrtc.GetPTXSize, pl_nvrtc.GetPTX, image);
    else
        take(env, program, pl_nvrtc.GetCUBINSize, pl_nvrtc.GetCUBIN, image);
    pl_nvrtc.DestroyProgram(&program);
    return pl_status(env);
}
