/* cuBLAS: matrix products in FP32 and FP16, checked and timed. */
#include "../api/libraries.h"
#include "../cuda/numbers.h"
#include "../cuda/runtime.h"
#include "checks.h"

enum {
    CUBLAS_CONSTANTS(API_CONSTANT)
};

struct cublas {
    struct library library;
    CUBLAS_FUNCTIONS(API_POINTER)
};

static const struct library_spec spec = {
    .stem = "libcublas",
    .functions = CUBLAS_FUNCTIONS(API_NAME),
    .status_name = "cublasGetStatusName",
    .get_property = "cublasGetProperty",
};

enum {
    SIDE_PER_MULTIPROCESSOR = 128,
    MAX_SIDE = 4096,
    SAMPLES = 1024, /* the CPU would take minutes over the whole product */
};

struct gemm {
    const struct cublas *cublas;
    void *handle;
    int side;
    bool halves;
    const float *a, *b;
    void *device_a, *device_b, *device_c;
};

/* Large enough to fill the card, within its free memory. */
static int choose_side(const struct trial *trial)
{
    int side = MAX_SIDE;
    size_t room = runtime_modest_size(trial, sizeof(float) * MAX_SIDE * MAX_SIDE);
    while (side > SIDE_PER_MULTIPROCESSOR && (side > SIDE_PER_MULTIPROCESSOR * trial->gpu->multiprocessors ||
                                              sizeof(float) * side * side > room))
        side /= 2;
    return side;
}

/* cuBLAS is column-major, so it gives the row-major a * b when asked for b * a. */
static bool queue_gemm(struct trial *trial, const void *job)
{
    static const float floats[] = {0, 1};
    static const uint16_t halves[] = {0, 0x3c00};
    const struct gemm *gemm = job;
    int n = gemm->side;
    (void)trial;
    if (gemm->halves)
        return CALL(gemm->cublas, cublasHgemm, gemm->handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &halves[1],
                    gemm->device_b, n, gemm->device_a, n, &halves[0], gemm->device_c, n);
    return CALL(gemm->cublas, cublasSgemm_v2, gemm->handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &floats[1],
                gemm->device_b, n, gemm->device_a, n, &floats[0], gemm->device_c, n);
}

static bool expect_product(struct trial *trial, const struct gemm *gemm, const void *product)
{
    size_t n = (size_t)gemm->side;
    const uint32_t *places = random_words(trial, SAMPLES, 3);
    float got[SAMPLES];
    float want[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++) {
        size_t index = places[i] % (n * n);
        got[i] = gemm->halves ? float_from_half(((const uint16_t *)product)[index])
                              : ((const float *)product)[index];
        want[i] = product_element(gemm->a, gemm->b, n, index);
    }
    return expect_floats(trial, gemm->halves ? "the FP16 product's sample" : "the FP32 product's sample", got,
                         want, SAMPLES, 0);
}

static bool run_gemm(struct trial *trial, struct gemm *gemm, const void *a, const void *b, struct rate rate)
{
    size_t n = (size_t)gemm->side;
    size_t size = n * n * (gemm->halves ? sizeof(uint16_t) : sizeof(float));
    void *product = trial_alloc(trial, size);
    double seconds = 0;
    if (!runtime_upload(trial, &gemm->device_a, a, size) ||
        !runtime_upload(trial, &gemm->device_b, b, size) || !runtime_alloc(trial, &gemm->device_c, size) ||
        !runtime_time(trial, queue_gemm, gemm, &seconds) ||
        !runtime_download(trial, product, gemm->device_c, size) || !expect_product(trial, gemm, product))
        return false;

    rate.value = 2.0 * (double)(n * n * n) / seconds / 1e12;
    trial_rate(trial, rate);
    return true;
}

bool check_cublas(struct trial *trial)
{
    struct cublas cublas = {};
    struct gemm gemm = {.cublas = &cublas};
    if (!library_open(trial, &spec, &cublas.library) || !runtime_open(trial) ||
        !CALL(&cublas, cublasCreate_v2, &gemm.handle))
        return false;

    gemm.side = choose_side(trial);
    size_t count = (size_t)gemm.side * (size_t)gemm.side;
    gemm.a = random_units(trial, count, 1);
    gemm.b = random_units(trial, count, 2);
    if (!run_gemm(trial, &gemm, gemm.a, gemm.b,
                  (struct rate){"FP32 GEMM", "TFLOP/s", 0, gpu_peak_fp32(trial->gpu)}))
        return false;

    /* Before CUDA 11, cuBLAS uses tensor cores only when asked. */
    gemm.halves = trial->gpu->major >= 7;
    if (gemm.halves && !(CALL(&cublas, cublasSetMathMode, gemm.handle, CUBLAS_TENSOR_OP_MATH) &&
                         run_gemm(trial, &gemm, halves_from_floats(trial, gemm.a, count),
                                  halves_from_floats(trial, gemm.b, count),
                                  (struct rate){"FP16 GEMM", "TFLOP/s", 0, gpu_peak_fp16(trial->gpu)})))
        return false;
    return trial_pass(trial, "cuBLAS %s: %d x %d products match the CPU's at %d places",
                      cublas.library.version, gemm.side, gemm.side, SAMPLES);
}
