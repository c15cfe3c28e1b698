/* A trial is one check running on one GPU, in a worker process: what it works with and what it found.
 *
 * A check is a chain of steps that return false to stop it. The step that stops has already recorded why,
 * through trial_fail or trial_skip, so callers only pass the false on. */
#pragma once

#include "machine.h"

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIB ((size_t)1 << 20)

enum status {
    STATUS_NONE,
    STATUS_PASSED,
    STATUS_FAILED,
    STATUS_SKIPPED,
};

struct rate {
    const char *name, *unit; /* string literals, which the worker shares with its parent */
    double value;
    double peak; /* 0 if unknown */
};

struct result {
    enum status status;
    char detail[1024];
    char hint[1024];       /* may be empty */
    char loaded[PATH_MAX]; /* the file under test; may be empty */
    struct rate rates[3];
    size_t rate_count;
    double seconds;
};

struct trial {
    struct machine *machine;
    struct gpu *gpu; /* CUDA's device 0 in this process */
    struct result *result;
    struct runtime *runtime; /* opened once in a worker: see runtime.h */
    struct deferred *deferred;
};

/* Each sets the status and the detail. Only trial_pass returns true. */
bool trial_pass(struct trial *trial, const char *format, ...) PRINTF_LIKE(2, 3);
bool trial_fail(struct trial *trial, const char *format, ...) PRINTF_LIKE(2, 3);
bool trial_skip(struct trial *trial, const char *format, ...) PRINTF_LIKE(2, 3);

/* Sets the user's next step. Returns false. */
bool trial_hint(struct trial *trial, const char *format, ...) PRINTF_LIKE(2, 3);

/* Names the file under test, with links resolved. The first call counts. */
void trial_loaded(struct trial *trial, const char *path);
void trial_rate(struct trial *trial, struct rate rate);

/* Zeroed memory that lasts until trial_release. */
void *trial_alloc(struct trial *trial, size_t size);

/* Has trial_release call `release(object)`, the latest first. The type is that of CUDA's destructors. */
void trial_defer(struct trial *trial, int (*release)(void *), void *object);
void trial_release(struct trial *trial);

/* Seconds on a clock that never steps, and that all processes share. */
double seconds_now(void);
