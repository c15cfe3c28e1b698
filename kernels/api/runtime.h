/* The parts of libcudart that the suite uses; all are alike from CUDA 9.2 on. */
#pragma once

struct extent {
    unsigned x, y, z; /* CUDA's dim3 */
};

// clang-format off
#define RUNTIME_FUNCTIONS(F) \
    F(cudaRuntimeGetVersion, int *) \
    F(cudaSetDevice, int) \
    F(cudaDeviceSynchronize, void) \
    F(cudaMemGetInfo, size_t *, size_t *) \
    F(cudaMalloc, void **, size_t) \
    F(cudaFree, void *) \
    F(cudaMallocHost, void **, size_t) \
    F(cudaFreeHost, void *) \
    F(cudaMemset, void *, int, size_t) \
    F(cudaMemcpy, void *, const void *, size_t, int) \
    F(cudaMemcpyAsync, void *, const void *, size_t, int, void *) \
    F(cudaMemcpyPeer, void *, int, const void *, int, size_t) \
    F(cudaDeviceCanAccessPeer, int *, int, int) \
    F(cudaDeviceEnablePeerAccess, int, unsigned) \
    F(cudaDeviceDisablePeerAccess, int) \
    F(cudaStreamCreate, void **) \
    F(cudaStreamDestroy, void *) \
    F(cudaStreamSynchronize, void *) \
    F(cudaStreamWaitEvent, void *, void *, unsigned) \
    F(cudaEventCreate, void **) \
    F(cudaEventDestroy, void *) \
    F(cudaEventRecord, void *, void *) \
    F(cudaEventSynchronize, void *) \
    F(cudaEventElapsedTime, float *, void *, void *) \
    F(cudaLaunchKernel, const void *, struct extent, struct extent, void **, size_t, void *)

#define RUNTIME_CONSTANTS(C) \
    C(cudaMemcpyHostToDevice, 1) \
    C(cudaMemcpyDeviceToHost, 2) \
    C(cudaMemcpyDeviceToDevice, 3)
// clang-format on
