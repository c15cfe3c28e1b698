/* NCCL: an all-reduce over every visible GPU. */
#include "../api/libraries.h"
#include "../cuda/numbers.h"
#include "../cuda/runtime.h"
#include "checks.h"

#include <stdlib.h>

enum {
    NCCL_CONSTANTS(API_CONSTANT)
};

struct nccl {
    struct library library;
    NCCL_FUNCTIONS(API_POINTER)
};

static const struct library_spec spec = {
    .stem = "libnccl",
    .functions = NCCL_FUNCTIONS(API_NAME),
    .status_name = "ncclGetErrorString",
};

enum {
    ELEMENTS = 1 << 16,
    FIRST_WITH_AVERAGE = 21000,
};

struct rank {
    void *input, *output, *stream;
};

/* Gives each GPU an input of its own, and adds it to `want` with the given weight. */
static bool prepare(struct trial *trial, struct rank *ranks, float *want, float weight)
{
    for (int i = 0; i < trial->machine->gpu_count; i++) {
        const float *values = random_units(trial, ELEMENTS, (uint32_t)i + 1);
        for (size_t k = 0; k < ELEMENTS; k++)
            want[k] += weight * values[k];
        if (!CUDA(trial, cudaSetDevice, i) ||
            !runtime_upload(trial, &ranks[i].input, values, ELEMENTS * sizeof *values) ||
            !runtime_alloc(trial, &ranks[i].output, ELEMENTS * sizeof *values) ||
            !runtime_stream(trial, &ranks[i].stream))
            return false;
    }
    return true;
}

static bool all_reduce(struct trial *trial, const struct nccl *nccl, const struct rank *ranks, int operation)
{
    int count = trial->machine->gpu_count;
    void *communicators[MAX_GPUS] = {};
    if (!CALL(nccl, ncclCommInitAll, communicators, count, nullptr) || !CALL(nccl, ncclGroupStart, ))
        return false;
    for (int i = 0; i < count; i++)
        if (!CALL(nccl, ncclAllReduce, ranks[i].input, ranks[i].output, ELEMENTS, ncclFloat32, operation,
                  communicators[i], ranks[i].stream))
            return false;
    if (!CALL(nccl, ncclGroupEnd, ))
        return false;

    for (int i = 0; i < count; i++)
        if (!CUDA(trial, cudaSetDevice, i) || !CUDA(trial, cudaStreamSynchronize, ranks[i].stream))
            return false;
    for (int i = 0; i < count; i++)
        if (!CALL(nccl, ncclCommDestroy, communicators[i]))
            return false;
    return true;
}

bool check_nccl(struct trial *trial)
{
    /* All ranks are in this process, so nothing need listen on the network. NCCL explains errors only in its
     * log. */
    setenv("NCCL_SOCKET_IFNAME", "lo", 1);
    setenv("NCCL_IB_DISABLE", "1", 1);
    setenv("NCCL_DEBUG", "WARN", 1);

    struct nccl nccl = {};
    int version = 0;
    if (!library_open(trial, &spec, &nccl.library) || !runtime_open(trial) ||
        (nccl.ncclGetVersion && !CALL(&nccl, ncclGetVersion, &version)))
        return false;

    /* On one GPU a sum is a plain copy, while an average runs one of NCCL's kernels. */
    int count = trial->machine->gpu_count;
    bool average = version >= FIRST_WITH_AVERAGE;
    struct rank ranks[MAX_GPUS] = {};
    float *want = trial_alloc(trial, ELEMENTS * sizeof *want);
    if (!prepare(trial, ranks, want, average ? 1 / (float)count : 1) ||
        !all_reduce(trial, &nccl, ranks, average ? ncclAvg : ncclSum))
        return false;
    for (int i = 0; i < count; i++)
        if (!CUDA(trial, cudaSetDevice, i) ||
            !runtime_expect_floats(trial, "the all-reduce", ranks[i].output, want, ELEMENTS, 1e-4F))
            return false;

    int major_unit = version < 10000 ? 1000 : 10000; /* the encoding grew a digit in 2.9 */
    return trial_pass(trial, "NCCL %d.%d.%d: an all-reduce on %d GPU%s was tested", version / major_unit,
                      version % major_unit / 100, version % 100, count,
                      count == 1 ? " matches the CPU's; no link or fabric"
                                 : "s matches the CPU's; no network");
}
