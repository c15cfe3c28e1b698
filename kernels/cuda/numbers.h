/* Inputs for the checks, and comparison of what comes back with the CPU's answer.
 *
 * Inputs are the same on every run, and belong to the trial. A mismatch fails the trial and names the first
 * wrong element. */
#pragma once

#include "trial.h"

#include <stdint.h>

uint32_t *random_words(struct trial *trial, size_t count, uint32_t seed);

/* Each is -1, 0 or 1, so sums of products are exact in any order and any precision down to FP16. */
float *random_units(struct trial *trial, size_t count, uint32_t seed);

/* FP16 and back, for whole numbers up to 2048. */
uint16_t *halves_from_floats(struct trial *trial, const float *values, size_t count);
float float_from_half(uint16_t half);

/* One element of a * b, both row-major and n by n. */
float product_element(const float *a, const float *b, size_t n, size_t index);

bool expect_floats(struct trial *trial, const char *what, const float *got, const float *want, size_t count,
                   float tolerance);
bool expect_words(struct trial *trial, const char *what, const uint32_t *got, const uint32_t *want,
                  size_t count);
bool expect_bytes(struct trial *trial, const char *what, const void *got, const void *want, size_t size);

/* The hint for any wrong answer. Returns false. */
bool hint_wrong_answer(struct trial *trial);
