/* cuRAND: a Sobol sequence, which has one right answer, and the moments of the default generator. */
#include "../api/libraries.h"
#include "../cuda/numbers.h"
#include "../cuda/runtime.h"
#include "checks.h"

enum {
    CURAND_CONSTANTS(API_CONSTANT)
};

struct curand {
    struct library library;
    CURAND_FUNCTIONS(API_POINTER)
};

static const struct library_spec spec = {
    .stem = "libcurand",
    .functions = CURAND_FUNCTIONS(API_NAME),
    .get_property = "curandGetProperty",
};

enum {
    SAMPLES = 1 << 16,
};

/* In its first dimension, Sobol's sequence is the Gray code with its bits reversed. */
static uint32_t sobol(uint32_t index)
{
    uint32_t gray = index ^ (index >> 1);
    uint32_t reversed = 0;
    for (int bit = 0; bit < 32; bit++)
        reversed |= ((gray >> bit) & 1) << (31 - bit);
    return reversed;
}

static bool sobol_matches(struct trial *trial, const struct curand *curand, void *device)
{
    uint32_t *want = trial_alloc(trial, SAMPLES * sizeof *want);
    for (uint32_t i = 0; i < SAMPLES; i++)
        want[i] = sobol(i);

    void *generator = nullptr;
    return CALL(curand, curandCreateGenerator, &generator, CURAND_RNG_QUASI_SOBOL32) &&
           CALL(curand, curandGenerate, generator, device, SAMPLES) &&
           runtime_expect_words(trial, "the Sobol sequence", device, want, SAMPLES);
}

static bool uniform_is_uniform(struct trial *trial, const struct curand *curand, void *device)
{
    float *values = trial_alloc(trial, SAMPLES * sizeof *values);
    void *generator = nullptr;
    if (!CALL(curand, curandCreateGenerator, &generator, CURAND_RNG_PSEUDO_DEFAULT) ||
        !CALL(curand, curandGenerateUniform, generator, device, SAMPLES) ||
        !runtime_download(trial, values, device, SAMPLES * sizeof *values))
        return false;

    const float nine_standard_errors = 0.01F;
    float moments[2] = {};
    for (size_t i = 0; i < SAMPLES; i++) {
        moments[0] += values[i] / SAMPLES;
        moments[1] += values[i] * values[i] / SAMPLES;
    }
    return expect_floats(trial, "the moments", moments, (const float[]){1.0F / 2, 1.0F / 3}, 2,
                         nine_standard_errors);
}

bool check_curand(struct trial *trial)
{
    struct curand curand = {};
    void *device = nullptr;
    return library_open(trial, &spec, &curand.library) && runtime_open(trial) &&
           runtime_alloc(trial, &device, SAMPLES * sizeof(uint32_t)) &&
           sobol_matches(trial, &curand, device) && uniform_is_uniform(trial, &curand, device) &&
           trial_pass(trial, "cuRAND %s: a Sobol sequence matches the CPU's, and uniform numbers are uniform",
                      curand.library.version);
}
