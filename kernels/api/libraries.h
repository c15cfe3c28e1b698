/* The parts of NVIDIA's libraries that the suite uses: calls that have kept their form since CUDA 9.2 and
 * cuDNN 7, and both forms where one replaced another. */
#pragma once

// clang-format off
#define CUBLAS_FUNCTIONS(F) \
    F(cublasCreate_v2, void **) \
    F(cublasSetMathMode, void *, int) \
    F(cublasSgemm_v2, void *, int, int, int, int, int, const void *, const void *, int, const void *, int, \
      const void *, void *, int) \
    F(cublasHgemm, void *, int, int, int, int, int, const void *, const void *, int, const void *, int, \
      const void *, void *, int)

#define CUBLAS_CONSTANTS(C) \
    C(CUBLAS_OP_N, 0) \
    C(CUBLAS_TENSOR_OP_MATH, 1)

#define CUDNN_FUNCTIONS(F) \
    F(cudnnCreate, void **) \
    F(cudnnCreateTensorDescriptor, void **) \
    F(cudnnSetTensor4dDescriptor, void *, int, int, int, int, int, int) \
    F(cudnnCreateFilterDescriptor, void **) \
    F(cudnnSetFilter4dDescriptor, void *, int, int, int, int, int, int) \
    F(cudnnCreateConvolutionDescriptor, void **) \
    F(cudnnSetConvolution2dDescriptor, void *, int, int, int, int, int, int, int, int) \
    F(cudnnGetConvolutionForwardWorkspaceSize, void *, void *, void *, void *, void *, int, size_t *) \
    F(cudnnConvolutionForward, void *, const void *, void *, const void *, void *, const void *, void *, int, \
      void *, size_t, const void *, void *, void *)

#define CUDNN_CONSTANTS(C) \
    C(CUDNN_TENSOR_NCHW, 0) \
    C(CUDNN_DATA_FLOAT, 0) \
    C(CUDNN_CROSS_CORRELATION, 1) \
    C(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 1)

#define CUFFT_FUNCTIONS(F) \
    F(cufftPlan1d, int *, int, int, int) \
    F(cufftExecC2C, int, void *, void *, int)

#define CUFFT_CONSTANTS(C) \
    C(CUFFT_C2C, 0x29) \
    C(CUFFT_FORWARD, -1)

#define CURAND_FUNCTIONS(F) \
    F(curandCreateGenerator, void **, int) \
    F(curandGenerate, void *, void *, size_t) \
    F(curandGenerateUniform, void *, void *, size_t)

#define CURAND_CONSTANTS(C) \
    C(CURAND_RNG_PSEUDO_DEFAULT, 100) \
    C(CURAND_RNG_QUASI_SOBOL32, 201)

#define CUSOLVER_FUNCTIONS(F) \
    F(cusolverDnCreate, void **) \
    F(cusolverDnSgetrf_bufferSize, void *, int, int, void *, int, int *) \
    F(cusolverDnSgetrf, void *, int, int, void *, int, void *, void *, void *) \
    F(cusolverDnSgetrs, void *, int, int, int, const void *, int, const void *, void *, int, void *)

#define CUSPARSE_FUNCTIONS(F) \
    F(cusparseCreate, void **) \
    F(cusparseCreateMatDescr, void **) \
    F(cusparseCreateCsr, void **, int64_t, int64_t, int64_t, void *, void *, void *, int, int, int, int) \
    F(cusparseCreateDnVec, void **, int64_t, void *, int) \
    F(cusparseSpMV_bufferSize, void *, int, const void *, void *, void *, const void *, void *, int, int, \
      size_t *) \
    F(cusparseSpMV, void *, int, const void *, void *, void *, const void *, void *, int, int, void *)

/* Until CUDA 10.2. */
#define CUSPARSE_OLD_FUNCTIONS(F) \
    F(cusparseScsrmv, void *, int, int, int, int, const void *, void *, const void *, const void *, \
      const void *, const void *, const void *, void *)

#define CUSPARSE_CONSTANTS(C) \
    C(CUSPARSE_OPERATION_NON_TRANSPOSE, 0) \
    C(CUSPARSE_INDEX_32I, 2) \
    C(CUSPARSE_INDEX_BASE_ZERO, 0) \
    C(CUSPARSE_SPMV_ALG_DEFAULT, 0) \
    C(CUDA_R_32F, 0)

#define NVRTC_FUNCTIONS(F) \
    F(nvrtcVersion, int *, int *) \
    F(nvrtcCreateProgram, void **, const char *, const char *, int, const char *const *, const char *const *) \
    F(nvrtcCompileProgram, void *, int, const char *const *) \
    F(nvrtcGetProgramLogSize, void *, size_t *) \
    F(nvrtcGetProgramLog, void *, char *) \
    F(nvrtcGetPTXSize, void *, size_t *) \
    F(nvrtcGetPTX, void *, char *) \
    F(nvrtcGetCUBINSize, void *, size_t *) \
    F(nvrtcGetCUBIN, void *, char *)

#define NVRTC_CONSTANTS(C) \
    C(NVRTC_ERROR_INVALID_OPTION, 5)

#define NCCL_FUNCTIONS(F) \
    F(ncclGetVersion, int *) \
    F(ncclCommInitAll, void **, int, const int *) \
    F(ncclCommDestroy, void *) \
    F(ncclGroupStart, void) \
    F(ncclGroupEnd, void) \
    F(ncclAllReduce, const void *, void *, size_t, int, int, void *, void *)

#define NCCL_CONSTANTS(C) \
    C(ncclFloat32, 7) \
    C(ncclSum, 0) \
    C(ncclAvg, 4)
// clang-format on
