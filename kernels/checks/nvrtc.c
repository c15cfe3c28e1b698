/* NVRTC: compiles the hello kernel, which then runs. */
#include "../api/libraries.h"
#include "../cuda/driver.h"
#include "../device/embedded.h"
#include "checks.h"

#include <stdio.h>

enum {
    NVRTC_CONSTANTS(API_CONSTANT)
};

struct nvrtc {
    struct library library;
    NVRTC_FUNCTIONS(API_POINTER)
};

static const struct library_spec spec = {
    .stem = "libnvrtc",
    .functions = NVRTC_FUNCTIONS(API_NAME),
    .status_name = "nvrtcGetErrorString",
};

/* The runner adds what a failed check printed to its detail. */
static void print_log(struct trial *trial, const struct nvrtc *nvrtc, void *program)
{
    size_t size = 0;
    if (!nvrtc->nvrtcGetProgramLogSize || !nvrtc->nvrtcGetProgramLog ||
        nvrtc->nvrtcGetProgramLogSize(program, &size) != 0)
        return;
    char *log = trial_alloc(trial, size + 1);
    if (nvrtc->nvrtcGetProgramLog(program, log) == 0)
        fputs(log, stderr);
}

/* Machine code where this NVRTC can make it for the GPU, since an older driver of the same major release
 * loads that but not its PTX. Clears `*native` otherwise. */
static bool compile(struct trial *trial, const struct nvrtc *nvrtc, void **program, bool *native)
{
    char arch[32];
    snprintf(arch, sizeof arch, "-arch=sm_%d", gpu_arch(trial->gpu));
    if (!CALL(nvrtc, nvrtcCreateProgram, program, embedded_hello_source, "hello.cu", 0, nullptr, nullptr))
        return false;
    if (!nvrtc->nvrtcCompileProgram)
        return library_lacks(&nvrtc->library, "nvrtcCompileProgram");

    int status = nvrtc->nvrtcCompileProgram(*program, *native ? 1 : 0, (const char *[]){arch});
    if (*native && status == NVRTC_ERROR_INVALID_OPTION) {
        *native = false;
        status = nvrtc->nvrtcCompileProgram(*program, 0, nullptr);
    }
    if (status != 0)
        print_log(trial, nvrtc, *program);
    return library_status(&nvrtc->library, "nvrtcCompileProgram", status);
}

static bool fetch_code(struct trial *trial, const struct nvrtc *nvrtc, void *program, bool native,
                       char **code)
{
    size_t size = 0;
    if (!(native ? CALL(nvrtc, nvrtcGetCUBINSize, program, &size)
                 : CALL(nvrtc, nvrtcGetPTXSize, program, &size)))
        return false;
    *code = trial_alloc(trial, size + 1);
    return native ? CALL(nvrtc, nvrtcGetCUBIN, program, *code) : CALL(nvrtc, nvrtcGetPTX, program, *code);
}

bool check_nvrtc(struct trial *trial)
{
    struct nvrtc nvrtc = {};
    if (!library_open(trial, &spec, &nvrtc.library))
        return false;

    bool native = nvrtc.nvrtcGetCUBIN != nullptr; /* from CUDA 11.1 */
    int major = 0;
    int minor = 0;
    void *program = nullptr;
    char *code = nullptr;
    return CALL(&nvrtc, nvrtcVersion, &major, &minor) && compile(trial, &nvrtc, &program, &native) &&
           fetch_code(trial, &nvrtc, program, native, &code) && driver_run_hello(trial, code) &&
           trial_pass(trial, "NVRTC %d.%d: compiled a kernel to %s, and it ran", major, minor,
                      native ? "machine code" : "PTX");
}
