/* Can a kernel be started at all? Each way of starting one is a check of its own. */
#include "../cuda/driver.h"
#include "../cuda/kernel.h"
#include "../cuda/numbers.h"
#include "../device/embedded.h"
#include "../device/shapes.h"
#include "checks.h"

bool check_driver_api(struct trial *trial)
{
    return driver_run_hello(trial,
                            kernel_native_usable(trial) ? embedded_basic_native : embedded_basic_ptx) &&
           trial_pass(trial, "a kernel ran through the driver alone");
}

bool check_runtime(struct trial *trial)
{
    int version = 0;
    return runtime_open(trial) && CUDA(trial, cudaRuntimeGetVersion, &version) &&
           trial_pass(trial, "CUDA %d.%d; %zu MiB free", version / 1000, version % 1000 / 10,
                      trial->gpu->free_memory / MIB);
}

static bool run_hello(struct trial *trial, enum code_kind code)
{
    char text[HELLO_THREADS] = "";
    void *out = nullptr;
    struct launch launch = {.kernel = "hello",
                            .code = code,
                            .grid = {.x = 1},
                            .block = {.x = HELLO_THREADS},
                            .arguments = (void *[]){&out}};
    return runtime_open(trial) && runtime_alloc(trial, &out, sizeof text) && kernel_launch(trial, launch) &&
           runtime_download(trial, text, out, sizeof text) &&
           expect_bytes(trial, "the greeting", text, HELLO_TEXT, sizeof HELLO_TEXT);
}

bool check_hello(struct trial *trial)
{
    return run_hello(trial, CODE_BEST) && trial_pass(trial, "\"" HELLO_TEXT "\"");
}

bool check_native(struct trial *trial)
{
    int arch = kernel_native_arch(trial->gpu);
    if (!arch)
        return trial_skip(trial, "the suite has no machine code for sm_%d, so its kernels run from PTX",
                          gpu_arch(trial->gpu));
    if (!kernel_native_usable(trial))
        return trial_skip(trial,
                          "the suite's machine code needs a driver for CUDA %d, so its kernels run from PTX",
                          embedded_nvcc_major);
    return run_hello(trial, CODE_NATIVE) && trial_pass(trial, "machine code for sm_%d ran", arch);
}

bool check_ptx(struct trial *trial)
{
    return run_hello(trial, CODE_PTX) && trial_pass(trial, "the driver compiled PTX, and it ran");
}
