/* Stands in for libcudart of the release RUNTIME_VERSION. All work is done at once, in host memory. */
#include "../../kernels/api/runtime.h"
#include "gpu.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#ifndef RUNTIME_VERSION
#define RUNTIME_VERSION 13000
#endif

RUNTIME_FUNCTIONS(DECLARE)
const char *cudaGetErrorName(int status);
void **__cudaRegisterFatBinary(void **wrapper);
void __cudaRegisterFunction(void **code, const char *stub, const char *symbol, const char *name, int limit,
                            void *tid, void *bid, void *block, void *grid, int *warp);

static struct {
    const void *stub, *code;
    const char *name;
} kernels[32];
static size_t kernel_count;
static size_t allocated;
static bool has_context;

const char *cudaGetErrorName(int status)
{
    static const char *const names[] = {
        [2] = "cudaErrorMemoryAllocation",
        [34] = "cudaErrorStubLibrary",
        [35] = "cudaErrorInsufficientDriver",
        [36] = "cudaErrorCallRequiresNewerDriver",
        [46] = "cudaErrorDevicesUnavailable",
        [100] = "cudaErrorNoDevice",
        [RUNTIME_VERSION < 10010 ? 48 : 209] = "cudaErrorNoKernelImageForDevice",
        [222] = "cudaErrorUnsupportedPtxVersion",
        [802] = "cudaErrorSystemNotReady",
        [803] = "cudaErrorSystemDriverMismatch",
        [804] = "cudaErrorCompatNotSupportedOnDevice",
        [999] = "cudaErrorUnknown",
    };
    return names[status] ? names[status] : "unrecognized error code";
}

int cudaRuntimeGetVersion(int *version)
{
    *version = RUNTIME_VERSION;
    return fault(__func__);
}

/* In exclusive mode, a lock on the file STANDIN_LOCK admits one process. */
int cudaSetDevice(int device)
{
    const char *lock = getenv("STANDIN_LOCK");
    if (setting("CUDA", 13000) / 1000 < RUNTIME_VERSION / 1000)
        return 35;
    if (lock && !has_context && flock(open(lock, O_RDWR | O_CREAT, 0600), LOCK_EX | LOCK_NB) != 0)
        return 46;
    has_context = true;
    return device < gpu_count() ? fault(__func__) : 101;
}

int cudaMemGetInfo(size_t *available, size_t *total)
{
    *total = (size_t)setting("FREE_MIB", 24) << 20;
    *available = *total - allocated;
    return fault(__func__);
}

int cudaMalloc(void **address, size_t size)
{
    if (allocated + size > (size_t)setting("FREE_MIB", 24) << 20)
        return 2;
    *address = malloc(size);
    allocated += malloc_usable_size(*address);
    return fault(__func__);
}

int cudaFree(void *address)
{
    allocated -= malloc_usable_size(address);
    free(address);
    return 0;
}

int cudaMallocHost(void **address, size_t size)
{
    *address = malloc(size);
    return fault(__func__);
}

int cudaFreeHost(void *address)
{
    free(address);
    return 0;
}

int cudaMemset(void *address, int byte, size_t size)
{
    return fault_in(__func__, memset(address, byte, size), 1);
}

int cudaMemcpy(void *to, const void *from, size_t size, int direction)
{
    return fault_in(__func__, memcpy(to, from, size), 1);
}

int cudaMemcpyAsync(void *to, const void *from, size_t size, int direction, void *stream)
{
    return fault_in(__func__, memcpy(to, from, size), 1);
}

int cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t size)
{
    return fault_in(__func__, memcpy(to, from, size), 1);
}

int cudaDeviceCanAccessPeer(int *can, int device, int peer)
{
    *can = gpu_compute_capability(device) == gpu_compute_capability(peer);
    return fault(__func__);
}

/* Every timed batch takes a millisecond, so that rates are known. */
int cudaEventElapsedTime(float *milliseconds, void *start, void *stop)
{
    *milliseconds = 1;
    return fault(__func__);
}

DOES_NOTHING(cudaDeviceSynchronize, void)
DOES_NOTHING(cudaDeviceEnablePeerAccess, int peer, unsigned flags)
DOES_NOTHING(cudaDeviceDisablePeerAccess, int peer)
DOES_NOTHING(cudaStreamCreate, void **stream)
DOES_NOTHING(cudaStreamDestroy, void *stream)
DOES_NOTHING(cudaStreamSynchronize, void *stream)
DOES_NOTHING(cudaStreamWaitEvent, void *stream, void *event, unsigned flags)
DOES_NOTHING(cudaEventCreate, void **event)
DOES_NOTHING(cudaEventDestroy, void *event)
DOES_NOTHING(cudaEventRecord, void *event, void *stream)
DOES_NOTHING(cudaEventSynchronize, void *event)

void **__cudaRegisterFatBinary(void **wrapper)
{
    return wrapper[1];
}

void __cudaRegisterFunction(void **code, const char *stub, const char *symbol, const char *name, int limit,
                            void *tid, void *bid, void *block, void *grid, int *warp)
{
    kernels[kernel_count].stub = stub;
    kernels[kernel_count].code = code;
    kernels[kernel_count++].name = name;
}

int cudaLaunchKernel(const void *stub, struct extent grid, struct extent block, void **arguments,
                     size_t shared, void *stream)
{
    size_t i = 0;
    while (i < kernel_count && kernels[i].stub != stub)
        i++;
    int status = i < kernel_count ? gpu_load(kernels[i].code) : 98;
    return status ? status : gpu_run(kernels[i].name, grid.x, arguments);
}
