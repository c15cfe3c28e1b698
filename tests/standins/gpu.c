#include "gpu.h"

#include "../../kernels/device/shapes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *variable(const char *name)
{
    char full[128];
    snprintf(full, sizeof full, "STANDIN_%s", name);
    return getenv(full);
}

int setting(const char *name, int otherwise)
{
    const char *value = variable(name);
    return value ? (int)strtol(value, nullptr, 10) : otherwise;
}

/* -1 past the end. */
static int list_item(const char *list, int index)
{
    for (; list && index > 0; index--)
        list = strchr(list, ',') ? strchr(list, ',') + 1 : nullptr;
    return list && *list ? (int)strtol(list, nullptr, 10) : -1;
}

int gpu_number(int device)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible ? list_item(visible, device) : device;
}

int gpu_compute_capability(int device)
{
    const char *gpus = variable("GPUS");
    return gpu_number(device) < 0 ? -1 : list_item(gpus ? gpus : "90", gpu_number(device));
}

int gpu_count(void)
{
    int count = 0;
    while (gpu_compute_capability(count) > 0)
        count++;
    return count;
}

int fault_in(const char *name, void *result, size_t size)
{
    const char *kind = variable(name);
    if (!kind || setting("FAULTY_GPU", gpu_number(0)) != gpu_number(0))
        return 0;
    if (strcmp(kind, "crash") == 0) {
        fprintf(stderr, "%s says goodbye\n", name);
        abort();
    }
    while (strcmp(kind, "hang") == 0)
        pause();
    if (strcmp(kind, "wrong") == 0 && result)
        memset(result, 0x5a, size);
    return (int)strtol(kind, nullptr, 10);
}

int fault(const char *name)
{
    return fault_in(name, nullptr, 0);
}

/* A little-endian field of a fat binary. */
static size_t field(const char *header, size_t offset, size_t size)
{
    size_t value = 0;
    memcpy(&value, header + offset, size);
    return value;
}

static int load_ptx(const char *ptx)
{
    const int unsupported_ptx_version = 222;
    /* Drivers for CUDA 9.2 know PTX 6.2, and those for CUDA 10.0 know 6.3. */
    double newest = setting("CUDA", 13000) < 10000 ? 6.2 : 6.3;
    const char *version = strstr(ptx, ".version ");
    return !version || strtod(version + strlen(".version "), nullptr) > newest ? unsupported_ptx_version
                                                                               : fault("jit");
}

int gpu_load(const void *code)
{
    const int no_binary_for_gpu = 209;
    if (field(code, 0, 4) != 0xba55ed50)
        return strcmp(code, "cubin") == 0 ? fault("native") : load_ptx(code);

    size_t gpu = (size_t)gpu_compute_capability(0);
    const char *start = (const char *)code + field(code, 6, 2);
    for (const char *entry = start; entry < start + field(code, 8, 8);) {
        bool is_ptx = field(entry, 0, 2) == 1;
        size_t arch = field(entry, 28, 4);
        const char *payload = entry + field(entry, 4, 4);
        if (arch <= gpu && is_ptx)
            return load_ptx(payload);
        if (arch <= gpu && arch / 10 == gpu / 10 && setting("CUDA", 13000) >= 12000)
            return fault("native");
        entry = payload + field(entry, 8, 8);
    }
    return no_binary_for_gpu;
}

void multiply_floats(const float *a, const float *b, float *c, size_t n)
{
    memset(c, 0, n * n * sizeof *c);
    for (size_t row = 0; row < n; row++)
        for (size_t k = 0; k < n; k++)
            for (size_t column = 0; column < n; column++)
                c[row * n + column] += a[row * n + k] * b[k * n + column];
}

uint16_t half_of(float value)
{
    int exponent = 0;
    float fraction = frexpf(fabsf(value), &exponent);
    int magnitude = value == 0 ? 0 : (exponent + 13) * 1024 + (int)(fraction * 2048);
    return (uint16_t)(value < 0 ? 0x8000 + magnitude : magnitude);
}

static float *widen(const uint16_t *halves, size_t count)
{
    float *floats = calloc(count, sizeof *floats);
    for (size_t i = 0; i < count; i++)
        if (halves[i] & 0x7fff)
            floats[i] = ldexpf((float)(1024 + halves[i] % 1024), (halves[i] >> 10) % 32 - 25) *
                        (halves[i] >> 15 ? -1.0F : 1.0F);
    return floats;
}

void multiply_halves(const void *a, const void *b, float *c, size_t n)
{
    float *wide_a = widen(a, n * n);
    float *wide_b = widen(b, n * n);
    multiply_floats(wide_a, wide_b, c, n);
    free(wide_a);
    free(wide_b);
}

#define ARGUMENT(index, type) (*(type *)arguments[index])

static void *hello(unsigned threads, void **arguments)
{
    return memcpy(ARGUMENT(0, char *), HELLO_TEXT, sizeof HELLO_TEXT);
}

static void *saxpy(unsigned threads, void **arguments)
{
    float *y = ARGUMENT(2, float *);
    for (unsigned i = 0; i < threads && i < ARGUMENT(3, unsigned); i++)
        y[i] += ARGUMENT(0, float) * ARGUMENT(1, float *)[i];
    return y;
}

static void *matrix_multiply(unsigned threads, void **arguments)
{
    multiply_floats(ARGUMENT(0, float *), ARGUMENT(1, float *), ARGUMENT(2, float *), ARGUMENT(3, unsigned));
    return ARGUMENT(2, float *);
}

static void *tensor_multiply(unsigned threads, void **arguments)
{
    multiply_halves(ARGUMENT(0, void *), ARGUMENT(1, void *), ARGUMENT(2, float *), ARGUMENT(3, unsigned));
    return ARGUMENT(2, float *);
}

static void *block_sums(unsigned threads, void **arguments)
{
    for (unsigned i = 0; i < threads; i++)
        ARGUMENT(1, unsigned *)[i / BLOCK] += ARGUMENT(0, unsigned *)[i];
    return ARGUMENT(1, unsigned *);
}

static void *histogram(unsigned threads, void **arguments)
{
    for (unsigned i = 0; i < threads; i++)
        ARGUMENT(1, unsigned *)[ARGUMENT(0, unsigned *)[i] % HISTOGRAM_BINS]++;
    return ARGUMENT(1, unsigned *);
}

static void *pattern_write(unsigned threads, void **arguments)
{
    for (unsigned i = 0; i < threads; i++)
        ARGUMENT(0, unsigned *)[i] = PATTERN_WORD(i, ARGUMENT(1, unsigned));
    return ARGUMENT(0, unsigned *);
}

static void *pattern_count(unsigned threads, void **arguments)
{
    for (unsigned i = 0; i < threads; i++)
        *ARGUMENT(2, unsigned *) += ARGUMENT(0, unsigned *)[i] == PATTERN_WORD(i, ARGUMENT(1, unsigned));
    return ARGUMENT(2, unsigned *);
}

int gpu_run(const char *kernel, unsigned blocks, void **arguments)
{
    const int invalid_device_function = 98;
    static const struct {
        const char *name;
        void *(*run)(unsigned threads, void **arguments); /* returns what it wrote */
    } kernels[] = {
        {"hello", hello},
        {"saxpy", saxpy},
        {"matrix_multiply", matrix_multiply},
        {"tensor_multiply", tensor_multiply},
        {"block_sums", block_sums},
        {"histogram", histogram},
        {"pattern_write", pattern_write},
        {"pattern_count", pattern_count},
    };
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        if (strcmp(kernels[i].name, kernel) == 0)
            return fault_in(kernel, kernels[i].run(blocks * BLOCK, arguments), sizeof(float));
    return invalid_device_function;
}
