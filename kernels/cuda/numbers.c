#include "numbers.h"

#include <math.h>
#include <string.h>

enum {
    HALF_SIGN = 0x8000,
    HALF_FRACTION_BITS = 10,
    HALF_BIAS = 15,
    FLOAT_FRACTION_BITS = 23,
    FLOAT_BIAS = 127,
};

/* MurmurHash3's finaliser. It has no state, so loops over it vectorise. */
static uint32_t random_word(size_t index, uint32_t seed)
{
    uint32_t x = (uint32_t)index + seed * 0x9e3779b9U;
    x = (x ^ (x >> 16)) * 0x85ebca6bU;
    x = (x ^ (x >> 13)) * 0xc2b2ae35U;
    return x ^ (x >> 16);
}

uint32_t *random_words(struct trial *trial, size_t count, uint32_t seed)
{
    uint32_t *words = trial_alloc(trial, count * sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = random_word(i, seed);
    return words;
}

float *random_units(struct trial *trial, size_t count, uint32_t seed)
{
    float *values = trial_alloc(trial, count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(random_word(i, seed) % 3) - 1;
    return values;
}

static uint16_t half_from_float(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    uint32_t magnitude = (bits & INT32_MAX) >> (FLOAT_FRACTION_BITS - HALF_FRACTION_BITS);
    uint32_t rebias = magnitude ? (FLOAT_BIAS - HALF_BIAS) << HALF_FRACTION_BITS : 0;
    return (uint16_t)(((bits >> 16) & HALF_SIGN) | (magnitude - rebias));
}

uint16_t *halves_from_floats(struct trial *trial, const float *values, size_t count)
{
    uint16_t *halves = trial_alloc(trial, count * sizeof *halves);
    for (size_t i = 0; i < count; i++)
        halves[i] = half_from_float(values[i]);
    return halves;
}

float float_from_half(uint16_t half)
{
    const int one = 1 << HALF_FRACTION_BITS;
    int exponent = (half & ~HALF_SIGN) / one;
    int significand = exponent ? one + half % one : 2 * (half % one);
    float magnitude = ldexpf((float)significand, exponent - HALF_BIAS - HALF_FRACTION_BITS);
    return half & HALF_SIGN ? -magnitude : magnitude;
}

float product_element(const float *a, const float *b, size_t n, size_t index)
{
    float sum = 0;
    for (size_t k = 0; k < n; k++)
        sum += a[index / n * n + k] * b[k * n + index % n];
    return sum;
}

bool hint_wrong_answer(struct trial *trial)
{
    return trial_hint(trial,
                      "if other GPUs give the same wrong answer, replace the file that was loaded; if not, "
                      "stop using this GPU and look for Xid lines in the kernel log");
}

static bool mismatch(struct trial *trial, const char *what, size_t index, double got, double want)
{
    trial_fail(trial, "wrong answer: element %zu of %s is %.10g, but should be %.10g", index, what, got,
               want);
    return hint_wrong_answer(trial);
}

bool expect_floats(struct trial *trial, const char *what, const float *got, const float *want, size_t count,
                   float tolerance)
{
    for (size_t i = 0; i < count; i++)
        if (isnan(got[i]) || fabsf(got[i] - want[i]) > tolerance)
            return mismatch(trial, what, i, got[i], want[i]);
    return true;
}

bool expect_words(struct trial *trial, const char *what, const uint32_t *got, const uint32_t *want,
                  size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (got[i] != want[i])
            return mismatch(trial, what, i, got[i], want[i]);
    return true;
}

bool expect_bytes(struct trial *trial, const char *what, const void *got, const void *want, size_t size)
{
    const unsigned char *got_bytes = got;
    const unsigned char *want_bytes = want;
    for (size_t i = 0; i < size; i++)
        if (got_bytes[i] != want_bytes[i])
            return mismatch(trial, what, i, got_bytes[i], want_bytes[i]);
    return true;
}
