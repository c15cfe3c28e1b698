#include "runtime.h"

#include "explain.h"
#include "numbers.h"

#include <math.h>
#include <stdlib.h>

enum {
    SHARE_OF_FREE_MEMORY = 8, /* one buffer takes at most this fraction */
    TIMED_BATCHES = 3,
    CALLS_IN_A_BATCH = 8,
};

static bool refused(const struct library *library, const char *function, int status)
{
    const char *name = library->status_name ? library->status_name(status) : "no name";
    trial_fail(library->trial, "%s returned %d (%s)", function, status, name);
    explain_text(library->trial, name);
    return false;
}

static bool load(struct trial *trial)
{
    static const struct library_spec spec = {
        .stem = "libcudart", .functions = RUNTIME_FUNCTIONS(API_NAME), .status_name = "cudaGetErrorName"};
    struct runtime runtime = {};
    if (!library_open(trial, &spec, &runtime.library))
        return false;
    runtime.library.refused = refused;

    trial->runtime = malloc(sizeof runtime); /* lasts as long as the worker */
    if (!trial->runtime)
        return trial_fail(trial, "out of host memory");
    *trial->runtime = runtime;
    return true;
}

bool runtime_open(struct trial *trial)
{
    if (!trial->runtime && !load(trial))
        return false;
    trial_loaded(trial, trial->runtime->library.path);

    size_t total = 0;
    return CUDA(trial, cudaSetDevice, 0) && CUDA(trial, cudaMemGetInfo, &trial->gpu->free_memory, &total);
}

size_t runtime_modest_size(const struct trial *trial, size_t wanted)
{
    size_t share = trial->gpu->free_memory / SHARE_OF_FREE_MEMORY;
    size_t size = wanted < share ? wanted : share;
    return size < MIB ? MIB : size / MIB * MIB;
}

static bool own(struct trial *trial, int (*release)(void *), void *object)
{
    trial_defer(trial, release, object);
    return true;
}

bool runtime_alloc(struct trial *trial, void **device, size_t size)
{
    return CUDA(trial, cudaMalloc, device, size) && own(trial, trial->runtime->cudaFree, *device) &&
           CUDA(trial, cudaMemset, *device, 0, size);
}

bool runtime_alloc_pinned(struct trial *trial, void **host, size_t size)
{
    return CUDA(trial, cudaMallocHost, host, size) && own(trial, trial->runtime->cudaFreeHost, *host);
}

bool runtime_upload(struct trial *trial, void **device, const void *host, size_t size)
{
    return runtime_alloc(trial, device, size) &&
           CUDA(trial, cudaMemcpy, *device, host, size, cudaMemcpyHostToDevice);
}

bool runtime_download(struct trial *trial, void *host, const void *device, size_t size)
{
    return CUDA(trial, cudaMemcpy, host, device, size, cudaMemcpyDeviceToHost);
}

bool runtime_stream(struct trial *trial, void **stream)
{
    return CUDA(trial, cudaStreamCreate, stream) && own(trial, trial->runtime->cudaStreamDestroy, *stream);
}

bool runtime_event(struct trial *trial, void **event)
{
    return CUDA(trial, cudaEventCreate, event) && own(trial, trial->runtime->cudaEventDestroy, *event);
}

bool runtime_expect_floats(struct trial *trial, const char *what, const void *device, const float *want,
                           size_t count, float tolerance)
{
    float *got = trial_alloc(trial, count * sizeof *got);
    return runtime_download(trial, got, device, count * sizeof *got) &&
           expect_floats(trial, what, got, want, count, tolerance);
}

bool runtime_expect_words(struct trial *trial, const char *what, const void *device, const uint32_t *want,
                          size_t count)
{
    uint32_t *got = trial_alloc(trial, count * sizeof *got);
    return runtime_download(trial, got, device, count * sizeof *got) &&
           expect_words(trial, what, got, want, count);
}

bool runtime_time(struct trial *trial, bool (*work)(struct trial *, const void *), const void *job,
                  double *seconds)
{
    void *start = nullptr;
    void *stop = nullptr;
    if (!runtime_event(trial, &start) || !runtime_event(trial, &stop))
        return false;

    *seconds = INFINITY;
    for (int batch = 0; batch < TIMED_BATCHES; batch++) {
        /* The untimed call warms up, and keeps the GPU busy while the timed ones are queued. */
        if (!work(trial, job) || !CUDA(trial, cudaEventRecord, start, nullptr))
            return false;
        for (int call = 0; call < CALLS_IN_A_BATCH; call++)
            if (!work(trial, job))
                return false;

        float milliseconds = 0;
        if (!CUDA(trial, cudaEventRecord, stop, nullptr) || !CUDA(trial, cudaEventSynchronize, stop) ||
            !CUDA(trial, cudaEventElapsedTime, &milliseconds, start, stop))
            return false;
        *seconds = fmin(*seconds, milliseconds / 1e3 / CALLS_IN_A_BATCH);
    }
    return *seconds > 0 || trial_fail(trial, "the GPU's events measured no time");
}
