/* The Python packages of an image, in two stages. The first goes with the choice of a toolkit and of conda's
 * packages, and runs no package's code. The second, once all else is locked, reads source packages. */
#pragma once

#include "resolve/conda.h"
#include "resolve/pip/requirements.h"
#include "resolve/pip/sources.h"

struct pip_order {
    struct context *ctx;
    struct fetcher *fetcher;
    struct pip_requirements requirements;
    const struct lock *pins;
    unsigned max_age; /* as for fetch_index */
    struct source_reader reader;
};

struct pip;

/* Gets uv, if the recipe has a `pip`. Lasts as long as the context. */
bool pip_open(const struct pip_order *order, struct pip **out, struct error *err);
/* As conda_resolve, but with a Python for which `pip` can be met. */
bool pip_choose_conda(struct pip *pip, const struct conda_image *image, bool explain, struct packages *out,
                      struct error *err);
/* Adds the Python packages for the last such choice to `lock`, and what building them takes. */
bool pip_resolve(struct pip *pip, struct lock *lock, struct error *err);
