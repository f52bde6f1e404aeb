/* NVRTC, by way of the script `compile` and the host's C++ compiler. */
#include "parts.h"

#include <nvrtc.h>
#include <stdio.h>
#include <unistd.h>

static const int architectures[] = {75, 80, 86, 89, 90};

struct _nvrtcProgram {
    char *source;
    char log[8192], cubin[8192], ptx[8192];
};

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = (int)setting("MOCK_CUDA_NVRTC", 13);
    *minor = 0;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs) {
    *numArchs = sizeof architectures / sizeof *architectures;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs) {
    memcpy(supportedArchs, architectures, sizeof architectures);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name,
                               int numHeaders, const char *const *headers,
                               const char *const *includeNames) {
    ENTER(NOTHING);
    *prog = create(sizeof **prog);
    (*prog)->source = strdup(src);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog) {
    free((*prog)->source);
    destroy(*prog);
    *prog = NULL;
    return NVRTC_SUCCESS;
}

/* Leaves what the script says in the log: the path of a library, or else what is wrong. */
static bool run_script(nvrtcProgram program, int architecture) {
    char path[] = "/tmp/plait-mock-XXXXXX", command[8192];
    int file = mkstemp(path);
    if (file < 0) return false;
    dprintf(file, "%s", program->source);
    close(file);
    snprintf(command, sizeof command, "LD_PRELOAD= sh '%s/compile' '%s' '%s' %s %d 2>&1",
             MOCK_SOURCE_DIR, MOCK_COMPILER, MOCK_OBJECT_DIR, path, architecture);
    FILE *script = popen(command, "re");
    if (script) program->log[fread(program->log, 1, sizeof program->log - 1, script)] = '\0';
    bool has_compiled = script && pclose(script) == 0;
    unlink(path);
    return has_compiled;
}

static nvrtcResult begin_compilation(void) {
    __attribute__((cleanup(unlock), unused)) int held = lock();
    return refusal_of("nvrtcCompileProgram", NOTHING);
}

/* It runs without the lock. The real NVRTC checks the other options, in report_kernels.c. */
nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options) {
    nvrtcResult refusal = begin_compilation();
    if (refusal) return refusal;
    char kind[8] = "";
    int wanted = 0;
    bool is_known = false;
    for (int i = 0; i < numOptions; i++)
        sscanf(options[i], "-arch=%7[a-z]_%d", kind, &wanted);
    for (size_t i = 0; i < sizeof architectures / sizeof *architectures; i++)
        is_known |= architectures[i] == wanted;
    if (!is_known) return NVRTC_ERROR_INVALID_OPTION;
    if (!run_script(prog, wanted)) return NVRTC_ERROR_COMPILATION;
    snprintf(prog->ptx, sizeof prog->ptx, "ptx %d %.4096s", wanted, prog->log);
    if (strcmp(kind, "sm") == 0)
        snprintf(prog->cubin, sizeof prog->cubin, "cubin %d %.4096s", wanted, prog->log);
    *prog->log = '\0';
    return NVRTC_SUCCESS;
}

static nvrtcResult measure(const char *text, size_t *out_size) {
    *out_size = strlen(text) + 1;
    return NVRTC_SUCCESS;
}

static nvrtcResult give(const char *text, char *out_text) {
    memcpy(out_text, text, strlen(text) + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet) {
    return measure(prog->log, logSizeRet);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log) {
    return give(prog->log, log);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet) {
    return measure(prog->cubin, cubinSizeRet);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin) {
    return give(prog->cubin, cubin);
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t *ptxSizeRet) {
    return measure(prog->ptx, ptxSizeRet);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char *ptx) {
    return give(prog->ptx, ptx);
}
