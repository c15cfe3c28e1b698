/* One cached run of images/python/build.py in the sandbox, on one source package. */
#pragma once

#include "assemble/assemble.h"

struct backend_job {
    const struct assemble_order *order; /* its lock has exactly what is installed meanwhile */
    const struct package *source;
    const struct map *built;     /* name → piece, for the source packages among those */
    const struct strv *provided; /* to describe it, the build requirements that are met; null to build it */

    /* Set by backend_prepare. */
    struct pieces folder; /* the source, if it is a local folder */
    const char *request;
    struct map env;
    struct sha256 key;
};

/* If the result is in the cache, fills in its `file`, `sha256` and `size`. Otherwise `file` is null. */
bool backend_prepare(struct context *ctx, struct backend_job *job, struct download *result,
                     struct error *err);
/* `tree` and `env` are those of the order's lock. */
bool backend_run(struct context *ctx, const struct backend_job *job, const struct tree *tree,
                 const struct map *env, struct download *result, struct error *err);
