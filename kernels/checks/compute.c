/* The suite's own kernels, against the CPU. */
#include "../cuda/kernel.h"
#include "../cuda/numbers.h"
#include "../device/shapes.h"
#include "checks.h"

enum {
    ELEMENTS = 1 << 20,
    BLOCKS = ELEMENTS / BLOCK,
    MATRIX_SIDE = 128,
    MATRIX_ELEMENTS = MATRIX_SIDE * MATRIX_SIDE,
    TENSOR_PTX_CUDA = 10000, /* the first to know PTX 6.3 */
};

static bool launch_saxpy(struct trial *trial, float a, void *x, void *y, unsigned count, void *stream)
{
    return kernel_launch(trial, (struct launch){.kernel = "saxpy",
                                                .grid = {.x = (count + BLOCK - 1) / BLOCK},
                                                .block = {.x = BLOCK},
                                                .stream = stream,
                                                .arguments = (void *[]){&a, &x, &y, &count}});
}

bool check_vector(struct trial *trial)
{
    const unsigned count = ELEMENTS - 3; /* leaves the last block part empty */
    const float a = 2.5F;
    const float *x = random_units(trial, count, 1);
    float *y = random_units(trial, count, 2);
    void *device_x = nullptr;
    void *device_y = nullptr;
    if (!runtime_open(trial) || !runtime_upload(trial, &device_x, x, count * sizeof *x) ||
        !runtime_upload(trial, &device_y, y, count * sizeof *y) ||
        !launch_saxpy(trial, a, device_x, device_y, count, nullptr))
        return false;

    for (size_t i = 0; i < count; i++)
        y[i] += a * x[i];
    return runtime_expect_floats(trial, "the sum", device_y, y, count, 0) &&
           trial_pass(trial, "a sum of %u elements matches the CPU's", count);
}

/* Runs one of the two matrix kernels, whose inputs are FP16 if `halves`. */
static bool multiply(struct trial *trial, const char *kernel, struct extent block, bool halves)
{
    const float *a = random_units(trial, MATRIX_ELEMENTS, 1);
    const float *b = random_units(trial, MATRIX_ELEMENTS, 2);
    float *product = trial_alloc(trial, MATRIX_ELEMENTS * sizeof *product);
    for (size_t i = 0; i < MATRIX_ELEMENTS; i++)
        product[i] = product_element(a, b, MATRIX_SIDE, i);

    const void *input_a = halves ? (const void *)halves_from_floats(trial, a, MATRIX_ELEMENTS) : a;
    const void *input_b = halves ? (const void *)halves_from_floats(trial, b, MATRIX_ELEMENTS) : b;
    size_t input_size = MATRIX_ELEMENTS * (halves ? sizeof(uint16_t) : sizeof(float));
    void *device_a = nullptr;
    void *device_b = nullptr;
    void *device_c = nullptr;
    unsigned side = MATRIX_SIDE;
    struct launch launch = {.kernel = kernel,
                            .grid = {.x = side / TILE, .y = side / TILE},
                            .block = block,
                            .arguments = (void *[]){&device_a, &device_b, &device_c, &side}};
    return runtime_open(trial) && runtime_upload(trial, &device_a, input_a, input_size) &&
           runtime_upload(trial, &device_b, input_b, input_size) &&
           runtime_alloc(trial, &device_c, MATRIX_ELEMENTS * sizeof *product) &&
           kernel_launch(trial, launch) &&
           runtime_expect_floats(trial, "the product", device_c, product, MATRIX_ELEMENTS, 0) &&
           trial_pass(trial, "a %u x %u product in %s matches the CPU's", side, side,
                      halves ? "FP16" : "FP32");
}

bool check_matrix(struct trial *trial)
{
    return multiply(trial, "matrix_multiply", (struct extent){TILE, TILE, 1}, false);
}

bool check_tensor_cores(struct trial *trial)
{
    if (trial->gpu->major < 7)
        return trial_skip(trial, "tensor cores begin with compute capability 7.0");
    if (trial->machine->cuda < TENSOR_PTX_CUDA)
        return trial_skip(trial, "the suite's tensor kernel needs a driver for CUDA 10");
    return multiply(trial, "tensor_multiply", (struct extent){WARP, 1, 1}, true);
}

/* Runs a kernel that boils ELEMENTS `values` down to `count` words. */
static bool reduce(struct trial *trial, const char *kernel, const uint32_t *values, const uint32_t *want,
                   size_t count)
{
    void *input = nullptr;
    void *output = nullptr;
    struct launch launch = {.kernel = kernel,
                            .grid = {.x = BLOCKS},
                            .block = {.x = BLOCK},
                            .arguments = (void *[]){&input, &output}};
    return runtime_open(trial) && runtime_upload(trial, &input, values, ELEMENTS * sizeof *values) &&
           runtime_alloc(trial, &output, count * sizeof *want) && kernel_launch(trial, launch) &&
           runtime_expect_words(trial, "the totals", output, want, count);
}

bool check_shared_memory(struct trial *trial)
{
    const uint32_t *values = random_words(trial, ELEMENTS, 1);
    uint32_t sums[BLOCKS] = {};
    for (size_t i = 0; i < ELEMENTS; i++)
        sums[i / BLOCK] += values[i];
    return reduce(trial, "block_sums", values, sums, BLOCKS) &&
           trial_pass(trial, "the sums of %d blocks match the CPU's", BLOCKS);
}

bool check_atomics(struct trial *trial)
{
    const uint32_t *values = random_words(trial, ELEMENTS, 1);
    uint32_t bins[HISTOGRAM_BINS] = {};
    for (size_t i = 0; i < ELEMENTS; i++)
        bins[values[i] % HISTOGRAM_BINS]++;
    return reduce(trial, "histogram", values, bins, HISTOGRAM_BINS) &&
           trial_pass(trial, "a histogram of %d values matches the CPU's", ELEMENTS);
}

/* Two streams take turns at x += y and y += x, so the answer is right only if each waited for the other. */
bool check_streams(struct trial *trial)
{
    const int turns = 16;
    float *host[2] = {random_units(trial, ELEMENTS, 1), random_units(trial, ELEMENTS, 2)};
    void *device[2] = {};
    void *streams[2] = {};
    void *done = nullptr;
    if (!runtime_open(trial) || !runtime_event(trial, &done))
        return false;
    for (int i = 0; i < 2; i++)
        if (!runtime_upload(trial, &device[i], host[i], ELEMENTS * sizeof(float)) ||
            !runtime_stream(trial, &streams[i]))
            return false;

    for (int turn = 0; turn < turns; turn++) {
        int own = turn % 2;
        if (!launch_saxpy(trial, 1, device[!own], device[own], ELEMENTS, streams[own]) ||
            !CUDA(trial, cudaEventRecord, done, streams[own]) ||
            !CUDA(trial, cudaStreamWaitEvent, streams[!own], done, 0))
            return false;
    }
    for (int turn = 0; turn < turns; turn++)
        for (size_t i = 0; i < ELEMENTS; i++)
            host[turn % 2][i] += host[1 - turn % 2][i];

    return CUDA(trial, cudaEventSynchronize, done) &&
           runtime_expect_floats(trial, "the last sum", device[1], host[1], ELEMENTS, 0) &&
           trial_pass(trial, "events kept %d kernels on two streams in order", turns);
}
