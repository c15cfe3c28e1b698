/* Stands in for libcuda and NVML. */
#include "../../kernels/api/driver.h"
#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

DRIVER_FUNCTIONS(DECLARE)
NVML_FUNCTIONS(DECLARE)

int cuInit(unsigned flags)
{
    return gpu_count() ? fault(__func__) : 100;
}

int cuGetErrorName(int status, const char **name)
{
    *name = "CUDA_ERROR_OF_THE_STAND_IN";
    return 0;
}

int cuDriverGetVersion(int *version)
{
    *version = setting("CUDA", 13000);
    return fault(__func__);
}

int cuDeviceGetCount(int *count)
{
    *count = gpu_count();
    return fault(__func__);
}

int cuDeviceGet(int *device, int index)
{
    *device = index;
    return fault(__func__);
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, (size_t)size, "Stand-in GPU %d", gpu_number(device));
    return fault(__func__);
}

int cuDeviceGetPCIBusId(char *address, int size, int device)
{
    snprintf(address, (size_t)size, "0000:%02x:00.0", gpu_number(device));
    return fault(__func__);
}

/* An H100's clocks and memory bus, with one multiprocessor so that the matrices stay small. */
int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    const int attributes[] = {
        [13] = 1980000,
        [16] = 1,
        [20] = setting("COMPUTE_MODE", 0),
        [36] = 2619000,
        [37] = 5120,
        [75] = gpu_compute_capability(device) / 10,
        [76] = gpu_compute_capability(device) % 10,
    };
    *value = attributes[attribute];
    return fault(__func__);
}

int cuDeviceTotalMem_v2(size_t *size, int device)
{
    *size = (size_t)80 << 30;
    return fault(__func__);
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    return fault(__func__);
}

int cuCtxSetCurrent(void *context)
{
    return fault(__func__);
}

int cuModuleLoadData(void **module, const void *code)
{
    return gpu_load(code);
}

int cuModuleGetFunction(void **kernel, void *module, const char *name)
{
    *kernel = (void *)name;
    return fault(__func__);
}

int cuMemAlloc_v2(unsigned long long *address, size_t size)
{
    *address = (uintptr_t)malloc(size);
    return fault(__func__);
}

int cuMemcpyHtoD_v2(unsigned long long to, const void *from, size_t size)
{
    return fault_in(__func__, memcpy((void *)to, from, size), 1);
}

int cuMemcpyDtoH_v2(void *to, unsigned long long from, size_t size)
{
    return fault_in(__func__, memcpy(to, (void *)from, size), 1);
}

int cuLaunchKernel(void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared, void *stream, void **arguments,
                   void **extra)
{
    return gpu_run(kernel, grid_x, arguments);
}

int nvmlInit_v2(void)
{
    return fault(__func__);
}

int nvmlSystemGetDriverVersion(char *version, unsigned size)
{
    const char *driver = getenv("STANDIN_DRIVER");
    snprintf(version, size, "%s", driver ? driver : "580.65.06");
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **device)
{
    return fault(__func__);
}

int nvmlDeviceGetBrand(void *device, int *brand)
{
    *brand = setting("BRAND", 2);
    return 0;
}

int nvmlDeviceGetMaxPcieLinkGeneration(void *device, unsigned *generation)
{
    *generation = 5;
    return 0;
}

int nvmlDeviceGetMaxPcieLinkWidth(void *device, unsigned *lanes)
{
    *lanes = 16;
    return 0;
}
