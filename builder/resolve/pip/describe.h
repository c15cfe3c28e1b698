/* Asks one source package what it is and what builds it, and resolves the latter. */
#pragma once

#include "resolve/pip/solve.h"

struct source_reader {
    /* Runs images/python/build.py on `source`, with `lock`'s packages and build packages, and gives its
     * report. `provided` are the requirements that those meet. */
    bool (*read)(void *state, const struct lock *lock, const struct package *source,
                 const struct strv *provided, const json_t **report, struct error *err);
    void *state;
};

struct describer {
    struct source_reader reader;
    const struct pip_problem *problem; /* the image's */
    const struct lock *pins;
    const struct lock *lock;       /* without Python packages */
    const struct packages *chosen; /* those, so far */
};

struct description {
    struct package package; /* with its name and version, and with "build_with" in its details */
    struct uv_fact fact;
    struct packages tools; /* the wheels that build it */
    bool needs_compiler, needs_nvcc;
};

/* `source` needs no name or version. */
bool describe_source(const struct describer *describer, const struct package *source, struct description *out,
                     struct error *err);
