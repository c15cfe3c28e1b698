#include "kernel.h"

#include "../device/embedded.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum {
    FATBIN_WRAPPER_MAGIC = 0x466243b1,
    MAX_KERNELS = 8,
};

/* One file of device/. */
static const struct source {
    const char *native, *ptx;
    const char *kernels[MAX_KERNELS + 1];
} sources[] = {
    {embedded_basic_native,
     embedded_basic_ptx,
     {"hello", "saxpy", "matrix_multiply", "block_sums", "histogram", "pattern_write", "pattern_count"}},
    {embedded_tensor_native, embedded_tensor_ptx, {"tensor_multiply"}},
};

struct fatbin_wrapper {
    int magic, version;
    const void *code;
    void *prelinked;
};

/* A fat binary that the runtime knows. It keeps pointers into this, which is therefore never freed. */
struct module {
    struct fatbin_wrapper wrapper;
    char stubs[MAX_KERNELS]; /* the runtime knows a kernel by the address of its host stub; any will do */
    struct module *next;
};

int kernel_native_arch(const struct gpu *gpu)
{
    for (const int *arch = embedded_native_archs; *arch; arch++)
        if (*arch / 10 == gpu->major && *arch <= gpu_arch(gpu))
            return *arch;
    return 0;
}

bool kernel_native_usable(const struct trial *trial)
{
    return kernel_native_arch(trial->gpu) && trial->machine->cuda / 1000 >= embedded_nvcc_major;
}

/* These calls are undocumented, but every program that nvcc ever built makes them, so they cannot change. */
static bool register_module(const struct runtime *runtime, struct module *module, const struct source *source)
{
    void *library = runtime->library.handle;
    void **(*begin)(void *) = dlsym(library, "__cudaRegisterFatBinary");
    void (*add)(void **, const char *, const char *, const char *, int, void *, void *, void *, void *,
                int *) = dlsym(library, "__cudaRegisterFunction");
    void (*end)(void **) = dlsym(library, "__cudaRegisterFatBinaryEnd"); /* from CUDA 10.1 */
    if (!begin || !add)
        return library_lacks(&runtime->library, begin ? "__cudaRegisterFunction" : "__cudaRegisterFatBinary");

    void **handle = begin(&module->wrapper);
    for (size_t i = 0; source->kernels[i]; i++)
        add(handle, &module->stubs[i], source->kernels[i], source->kernels[i], -1, nullptr, nullptr, nullptr,
            nullptr, nullptr);
    if (end)
        end(handle);
    return true;
}

/* Registers on first use. Old runtimes load all that is registered, so PTX that fails would take machine code
 * down with it. */
static const struct module *module_for(struct trial *trial, const struct source *source, enum code_kind kind)
{
    struct runtime *runtime = trial->runtime;
    bool native = kind == CODE_NATIVE || (kind == CODE_BEST && kernel_native_usable(trial));
    const void *code = native ? source->native : source->ptx;
    for (const struct module *known = runtime->modules; known; known = known->next)
        if (known->wrapper.code == code)
            return known;

    struct module *module = malloc(sizeof *module);
    if (!module) {
        trial_fail(trial, "out of host memory");
        return nullptr;
    }
    module->wrapper = (struct fatbin_wrapper){
        .magic = FATBIN_WRAPPER_MAGIC, .version = 1, .code = code, .prelinked = nullptr};
    module->next = runtime->modules;
    runtime->modules = module;
    return register_module(runtime, module, source) ? module : nullptr;
}

static struct extent filled(struct extent extent)
{
    return (struct extent){extent.x, extent.y ? extent.y : 1, extent.z ? extent.z : 1};
}

bool kernel_launch(struct trial *trial, struct launch launch)
{
    for (const struct source *source = sources; source < sources + COUNT_OF(sources); source++) {
        for (size_t i = 0; source->kernels[i]; i++) {
            if (strcmp(source->kernels[i], launch.kernel) != 0)
                continue;
            const struct module *module = module_for(trial, source, launch.code);
            return module && CUDA(trial, cudaLaunchKernel, &module->stubs[i], filled(launch.grid),
                                  filled(launch.block), launch.arguments, 0, launch.stream);
        }
    }
    return trial_fail(trial, "the suite has no kernel `%s`", launch.kernel);
}
