#include "trial.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct deferred {
    struct deferred *next;
    int (*release)(void *);
    void *object;
};

#define FORMAT_INTO(text, format)                                                                            \
    do {                                                                                                     \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        vsnprintf(text, sizeof(text), format, arguments);                                                    \
        va_end(arguments);                                                                                   \
    } while (0)

bool trial_pass(struct trial *trial, const char *format, ...)
{
    FORMAT_INTO(trial->result->detail, format);
    trial->result->status = STATUS_PASSED;
    return true;
}

bool trial_fail(struct trial *trial, const char *format, ...)
{
    FORMAT_INTO(trial->result->detail, format);
    trial->result->status = STATUS_FAILED;
    return false;
}

bool trial_skip(struct trial *trial, const char *format, ...)
{
    FORMAT_INTO(trial->result->detail, format);
    trial->result->status = STATUS_SKIPPED;
    return false;
}

bool trial_hint(struct trial *trial, const char *format, ...)
{
    FORMAT_INTO(trial->result->hint, format);
    return false;
}

void trial_loaded(struct trial *trial, const char *path)
{
    struct result *result = trial->result;
    if (!*result->loaded && !realpath(path, result->loaded))
        snprintf(result->loaded, sizeof result->loaded, "%s", path);
}

void trial_rate(struct trial *trial, struct rate rate)
{
    struct result *result = trial->result;
    if (result->rate_count < COUNT_OF(result->rates))
        result->rates[result->rate_count++] = rate;
}

static void *must_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory) {
        fputs("out of host memory\n", stderr);
        abort();
    }
    return memory;
}

static int free_memory(void *memory)
{
    free(memory);
    return 0;
}

void *trial_alloc(struct trial *trial, size_t size)
{
    void *memory = must_allocate(size);
    trial_defer(trial, free_memory, memory);
    return memory;
}

void trial_defer(struct trial *trial, int (*release)(void *), void *object)
{
    struct deferred *entry = must_allocate(sizeof *entry);
    *entry = (struct deferred){trial->deferred, release, object};
    trial->deferred = entry;
}

void trial_release(struct trial *trial)
{
    while (trial->deferred) {
        struct deferred *entry = trial->deferred;
        trial->deferred = entry->next;
        entry->release(entry->object);
        free(entry);
    }
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
