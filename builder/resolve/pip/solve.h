/* One request for Python packages, met on top of what conda installed and for the toolkit's CUDA. uv knows of
 * neither, so it is asked until its answer suits both. */
#pragma once

#include "resolve/pip/uv.h"

struct pip_problem {
    const struct uv *uv;
    const struct packages *conda;
    unsigned cuda;     /* the toolkit's major version */
    bool is_for_build; /* any of conda's packages may give way to a wheel, and not only pip's own tools */
    struct uv_query query;
};

struct pip_solution {
    /* As uv_answer has them, less what conda installed. A source archive that only a build can read, and of
     * which the query has no facts, is taken to depend on nothing. */
    struct packages packages;
    bool minded_cuda; /* another toolkit could give another result; also set on failure */
};

/* A conflict is an ERROR_RECIPE. */
bool pip_solve(const struct pip_problem *problem, struct pip_solution *out, struct error *err);
/* Fills in the digests and sizes that the index did not give. A file among `pins` keeps its own. */
bool pip_complete(const struct uv *uv, const struct packages *pins, struct packages *packages,
                  struct error *err);
/* Appends "name==version" for each Python package. */
void pip_prefer(struct arena *arena, const struct packages *packages, struct strv *out);
