/* Debian's dependency rules, as a problem for the solver. Like apt with --no-install-recommends, it takes the
 * newest version and the first alternative that fit. */
#pragma once

#include "recipe/lock.h"
#include "resolve/apt/index.h"

struct apt_request {
    const char *release, *arch;
    bool essential;     /* also take every package that is marked Essential */
    struct strv base;   /* relations that the base needs */
    struct strv asked;  /* the recipe's `apt` */
    struct strv absent; /* a dependency that one of these names would meet is dropped */
    /* Each stays on offer after the indexes have dropped it, and is returned unchanged if it is chosen. */
    struct packages pins;
};

/* The indexes must be loaded. Appends to `out`. */
bool apt_choose(struct arena *arena, const struct apt_indexes *indexes, const struct apt_request *request,
                struct packages *out, struct error *err);
