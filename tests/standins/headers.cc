// Compiles only if the suite's own declarations agree with NVIDIA's headers, wherever those are installed.
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "../../kernels/api/driver.h"
#include "../../kernels/api/libraries.h"
#include "../../kernels/api/runtime.h"

// Two types are passed alike if they have one size, and are both pointers, both structs or both whole
// numbers.
template <class Ours, class Theirs>
constexpr bool alike =
    sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
    std::is_class_v<Ours> == std::is_class_v<Theirs> && !std::is_floating_point_v<Theirs>;

template <class... Ours, class Status, class... Theirs>
constexpr bool agree(int (*)(Ours...), Status (*)(Theirs...))
{
    return alike<int, Status> && (alike<Ours, Theirs> && ...);
}

#define FUNCTION(name, ...) static_assert(agree(static_cast<int (*)(__VA_ARGS__)>(nullptr), &name), #name);
#define CONSTANT(name, value) static_assert(static_cast<int>(name) == (value), #name);

#include <cuda.h>
#include <cuda_runtime_api.h>
DRIVER_FUNCTIONS(FUNCTION)
DRIVER_CONSTANTS(CONSTANT)
RUNTIME_FUNCTIONS(FUNCTION)
RUNTIME_CONSTANTS(CONSTANT)

#if __has_include(<nvml.h>)
#include <nvml.h>
NVML_FUNCTIONS(FUNCTION)
#endif

#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
CUBLAS_FUNCTIONS(FUNCTION)
CUBLAS_CONSTANTS(CONSTANT)
#endif

#if __has_include(<cudnn.h>)
#include <cudnn.h>
CUDNN_FUNCTIONS(FUNCTION)
CUDNN_CONSTANTS(CONSTANT)
#endif

#if __has_include(<cufft.h>)
#include <cufft.h>
CUFFT_FUNCTIONS(FUNCTION)
CUFFT_CONSTANTS(CONSTANT)
#endif

#if __has_include(<curand.h>)
#include <curand.h>
CURAND_FUNCTIONS(FUNCTION)
CURAND_CONSTANTS(CONSTANT)
#endif

#if __has_include(<cusolverDn.h>)
#include <cusolverDn.h>
CUSOLVER_FUNCTIONS(FUNCTION)
#endif

#if __has_include(<cusparse.h>)
#include <cusparse.h>
CUSPARSE_FUNCTIONS(FUNCTION)
CUSPARSE_CONSTANTS(CONSTANT)
#endif

#if __has_include(<nvrtc.h>)
#include <nvrtc.h>
NVRTC_FUNCTIONS(FUNCTION)
NVRTC_CONSTANTS(CONSTANT)
#endif

#if __has_include(<nccl.h>)
#include <nccl.h>
NCCL_FUNCTIONS(FUNCTION)
NCCL_CONSTANTS(CONSTANT)
#endif
