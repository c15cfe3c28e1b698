/* cuFFT: a complex transform, against the definition. */
#include "../api/libraries.h"
#include "../cuda/numbers.h"
#include "../cuda/runtime.h"
#include "checks.h"

#include <math.h>

enum {
    CUFFT_CONSTANTS(API_CONSTANT)
};

struct cufft {
    struct library library;
    CUFFT_FUNCTIONS(API_POINTER)
};

static const struct library_spec spec = {
    .stem = "libcufft",
    .functions = CUFFT_FUNCTIONS(API_NAME),
    .get_property = "cufftGetProperty",
};

enum {
    POINTS = 256,
    FLOATS = 2 * POINTS, /* real and imaginary parts alternate */
};

static void fourier_transform(const float *signal, float *spectrum)
{
    for (size_t k = 0; k < POINTS; k++) {
        double real = 0;
        double imaginary = 0;
        for (size_t j = 0; j < POINTS; j++) {
            double angle = -2 * M_PI * (double)(j * k % POINTS) / POINTS;
            real += signal[2 * j] * cos(angle) - signal[2 * j + 1] * sin(angle);
            imaginary += signal[2 * j] * sin(angle) + signal[2 * j + 1] * cos(angle);
        }
        spectrum[2 * k] = (float)real;
        spectrum[2 * k + 1] = (float)imaginary;
    }
}

bool check_cufft(struct trial *trial)
{
    const float *signal = random_units(trial, FLOATS, 1);
    float want[FLOATS];
    fourier_transform(signal, want);

    struct cufft cufft = {};
    void *input = nullptr;
    void *output = nullptr;
    int plan = 0;
    return library_open(trial, &spec, &cufft.library) && runtime_open(trial) &&
           runtime_upload(trial, &input, signal, sizeof want) && runtime_alloc(trial, &output, sizeof want) &&
           CALL(&cufft, cufftPlan1d, &plan, POINTS, CUFFT_C2C, 1) &&
           CALL(&cufft, cufftExecC2C, plan, input, output, CUFFT_FORWARD) &&
           runtime_expect_floats(trial, "the spectrum", output, want, FLOATS, 1e-3F) &&
           trial_pass(trial, "cuFFT %s: a transform of %d points matches the CPU's", cufft.library.version,
                      POINTS);
}
