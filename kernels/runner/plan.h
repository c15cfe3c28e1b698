/* Which checks there are, and the list of those to run: one entry for each check and GPU. */
#pragma once

#include "../cuda/trial.h"

#include <stdatomic.h>
#include <stdint.h>

enum scope {
    SCOPE_HOST,  /* once, seeing every GPU */
    SCOPE_GPU,   /* on each GPU */
    SCOPE_MODEL, /* on the first GPU of each compute capability, which is all that a library's code depends on
                  */
};

enum company {
    COMPANY_NONE,     /* a process of its own, and nothing else running: it is timed, or takes every GPU */
    COMPANY_IN_TURN,  /* after its neighbours in one process, because a CUDA context takes long to make */
    COMPANY_PARALLEL, /* a process of its own, beside others */
};

struct check {
    const char *name;
    bool (*run)(struct trial *trial);
    enum scope scope;
    enum company company;
    bool needs_runtime;
};

enum progress {
    ENTRY_WAITING,
    ENTRY_RUNNING,
    ENTRY_DONE,
};

struct entry {
    const struct check *check;
    int gpu;                   /* -1 for SCOPE_HOST */
    const struct entry *needs; /* an earlier entry whose failure makes this one pointless; may be null */
    _Atomic enum progress progress;
    double started;
    struct result result;
};

/* Lives in memory that workers share, so what a check recorded outlasts its crash. */
struct plan {
    struct machine machine;
    size_t count;
    struct entry entries[];
};

/* The checks in the order that they run; null past the last. A selection has bit `index` set for each. */
const struct check *check_at(size_t index);

/* A plan with only the `driver` check, which always runs. Null if there is no memory. */
struct plan *plan_create(void);

/* Adds the other selected checks, once `driver` has found the GPUs. */
void plan_extend(struct plan *plan, uint64_t selection);

size_t plan_count(const struct plan *plan, enum status status);
