/* The image's own libcudart. What is allocated or created here lasts until trial_release. */
#pragma once

#include "../api/runtime.h"
#include "library.h"

enum {
    RUNTIME_CONSTANTS(API_CONSTANT)
};

struct runtime {
    struct library library;
    RUNTIME_FUNCTIONS(API_POINTER)
    struct module *modules; /* kernel.c's */
};

/* Sets trial->runtime, with a context on the trial's GPU. Everything below needs it. */
bool runtime_open(struct trial *trial);

#define CUDA(trial, function, ...) CALL((trial)->runtime, function, __VA_ARGS__)

/* `wanted` bytes, or less on a card that is short of memory. A whole number of MiB. */
size_t runtime_modest_size(const struct trial *trial, size_t wanted);

bool runtime_alloc(struct trial *trial, void **device, size_t size); /* zeroed */
bool runtime_alloc_pinned(struct trial *trial, void **host, size_t size);
bool runtime_upload(struct trial *trial, void **device, const void *host, size_t size); /* allocates */
bool runtime_download(struct trial *trial, void *host, const void *device, size_t size);
bool runtime_stream(struct trial *trial, void **stream);
bool runtime_event(struct trial *trial, void **event);

/* Download, then compare as numbers.h does. */
bool runtime_expect_floats(struct trial *trial, const char *what, const void *device, const float *want,
                           size_t count, float tolerance);
bool runtime_expect_words(struct trial *trial, const char *what, const void *device, const uint32_t *want,
                          size_t count);

/* Seconds that one call of `work` keeps the default stream busy: the best of a few batches, after a warm-up.
 */
bool runtime_time(struct trial *trial, bool (*work)(struct trial *, const void *), const void *job,
                  double *seconds);
