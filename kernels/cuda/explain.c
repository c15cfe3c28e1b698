#include "explain.h"

#include <string.h>

static const struct known_error {
    int code;
    const char *name, *message;
    const char *fix; /* one that begins with a space is about libcuda, and follows that file's path */
} known_errors[] = {
    {2, "cudaErrorMemoryAllocation", "out of memory",
     "the GPU has too little free memory: see who holds it with nvidia-smi, or pick another GPU with "
     "CUDA_VISIBLE_DEVICES"},
    {34, "cudaErrorStubLibrary", "is a stub library",
     " is a stub, meant only for linking: take its folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d"},
    {35, "cudaErrorInsufficientDriver", "driver version is insufficient",
     "the driver is older than the image's CUDA runtime: upgrade the driver, or rebuild with `driver` set to "
     "this host's version; on a data-centre GPU, `\"compat\": true` keeps the toolkit"},
    {36, "cudaErrorCallRequiresNewerDriver", "not supported in the installed CUDA driver",
     "this call needs the driver that was released with the toolkit: upgrade the driver, or choose an older "
     "`toolkit`"},
    {46, "cudaErrorDevicesUnavailable", "busy or unavailable",
     "another process holds the GPU in exclusive mode: wait for it, or pick another GPU with "
     "CUDA_VISIBLE_DEVICES"},
    {100, "cudaErrorNoDevice", "no CUDA-capable device",
     "the driver sees no GPU: ask the scheduler or the container engine for one, and check "
     "CUDA_VISIBLE_DEVICES and /dev/nvidia*"},
    {209, "cudaErrorNoKernelImageForDevice", "no kernel image is available",
     "the code was not built for this GPU: name the GPU in the recipe's `gpus` and rebuild; "
     "`cudabox check --static --gpu` shows which library lacks it"},
    {221, "cudaErrorJitCompilerNotFound", "PTX JIT compiler library not found",
     "the driver's libnvidia-ptxjitcompiler.so.1 is missing: mount it beside libcuda.so.1"},
    {222, "cudaErrorUnsupportedPtxVersion", "compiled with an unsupported toolchain",
     "the PTX is newer than the driver's compiler: build machine code for this GPU, choose an older "
     "`toolkit`, or upgrade the driver"},
    {304, "cudaErrorOperatingSystem", "OS call failed",
     "the driver was refused a system call: check that /proc is mounted in the container"},
    {802, "cudaErrorSystemNotReady", "system not yet initialized",
     "this NVSwitch host is not ready: start nvidia-fabricmanager, of the same version as the driver"},
    {803, "cudaErrorSystemDriverMismatch", "unsupported display driver / cuda driver combination",
     " does not match the kernel's driver: take a compat or baked-in copy off the loader's path, or bring "
     "the "
     "two to one version (after a driver upgrade, reboot)"},
    {804, "cudaErrorCompatNotSupportedOnDevice", "compatibility was attempted on non supported HW",
     " is a forward-compatibility driver, which this GPU does not support: take it off the loader's path, or "
     "upgrade the host's driver"},
    {999, "cudaErrorUnknown", "CUDA unknown error",
     "check that /dev/nvidia-uvm is in the container, reload the nvidia_uvm module on the host, and look for "
     "Xid lines in the kernel log"},
};

static bool explain(struct trial *trial, const struct known_error *error)
{
    trial_hint(trial, "%s%s", *error->fix == ' ' ? trial->machine->driver_path : "", error->fix);
    return true;
}

bool explain_code(struct trial *trial, int code)
{
    for (size_t i = 0; i < COUNT_OF(known_errors); i++)
        if (known_errors[i].code == code)
            return explain(trial, &known_errors[i]);
    return false;
}

bool explain_text(struct trial *trial, const char *text)
{
    for (size_t i = 0; i < COUNT_OF(known_errors); i++)
        if (strstr(text, known_errors[i].name) || strstr(text, known_errors[i].message))
            return explain(trial, &known_errors[i]);
    return false;
}
