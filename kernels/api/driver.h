/* The parts of libcuda and of NVML that the suite uses. cuda/library.h says how these lists are read. */
#pragma once

// clang-format off
#define DRIVER_FUNCTIONS(F) \
    F(cuInit, unsigned) \
    F(cuGetErrorName, int, const char **) \
    F(cuDriverGetVersion, int *) \
    F(cuDeviceGetCount, int *) \
    F(cuDeviceGet, int *, int) \
    F(cuDeviceGetName, char *, int, int) \
    F(cuDeviceGetPCIBusId, char *, int, int) \
    F(cuDeviceGetAttribute, int *, int, int) \
    F(cuDeviceTotalMem_v2, size_t *, int) \
    F(cuDevicePrimaryCtxRetain, void **, int) \
    F(cuCtxSetCurrent, void *) \
    F(cuModuleLoadData, void **, const void *) \
    F(cuModuleGetFunction, void **, void *, const char *) \
    F(cuMemAlloc_v2, unsigned long long *, size_t) \
    F(cuMemcpyHtoD_v2, unsigned long long, const void *, size_t) \
    F(cuMemcpyDtoH_v2, void *, unsigned long long, size_t) \
    F(cuLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, \
      void **, void **)

#define DRIVER_CONSTANTS(C) \
    C(CUDA_ERROR_STUB_LIBRARY, 34) \
    C(CUDA_ERROR_NO_DEVICE, 100) \
    C(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 13) \
    C(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
    C(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, 20) \
    C(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 36) \
    C(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 37) \
    C(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
    C(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
    C(CU_COMPUTEMODE_DEFAULT, 0) \
    C(CU_COMPUTEMODE_PROHIBITED, 2)

#define NVML_FUNCTIONS(F) \
    F(nvmlInit_v2, void) \
    F(nvmlSystemGetDriverVersion, char *, unsigned) \
    F(nvmlDeviceGetHandleByPciBusId_v2, const char *, void **) \
    F(nvmlDeviceGetBrand, void *, int *) \
    F(nvmlDeviceGetMaxPcieLinkGeneration, void *, unsigned *) \
    F(nvmlDeviceGetMaxPcieLinkWidth, void *, unsigned *)
// clang-format on
