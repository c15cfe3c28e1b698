/* Other programs, started from an argument list and never through a shell. */
#pragma once

#include "base/stream.h"

#include <sys/types.h>

/* The full path of a program on PATH, or null. */
const char *process_find(struct arena *arena, const char *name);

struct process {
    const char *const *argv;   /* null-terminated; argv[0] is looked up on PATH */
    const char *const *env;    /* Null for ours */
    const char *folder;        /* Null for ours */
    int input, output, errors; /* descriptors for its standard streams; 0 for ours */
    bool outlasts_signals;     /* those that the terminal sends to all our processes do not reach it */
};

/* ERROR_NOT_FOUND if there is no such program. */
bool process_start(const struct process *process, pid_t *pid, struct error *err);
/* The exit code, or 128 plus the signal, as a shell gives it. */
int process_wait(pid_t pid);

struct process_result {
    int status;
    struct bytes output; /* followed by a NUL */
    const char *errors;
};

/* Runs it with `input` on stdin and collects what it prints. A non-zero status is not an error. */
bool process_capture(struct arena *arena, const struct process *process, struct bytes input,
                     struct process_result *out, struct error *err);
/* The same, with what `feed` writes on stdin. A program that stops reading is no error: its status tells why.
 */
bool process_feed(struct arena *arena, const struct process *process,
                  bool (*feed)(void *argument, struct writer *input, struct error *err), void *argument,
                  struct process_result *out, struct error *err);
/* The same with no input, but a non-zero status is an error that quotes its stderr. `output` may be null. */
bool process_run(struct arena *arena, const struct process *process, const char **output, struct error *err);
