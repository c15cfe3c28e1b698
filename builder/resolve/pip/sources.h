/* Locks source packages: archives, git references and local folders. Only their own code can say what they
 * are, what they need and what builds them, so it is run, by a reader that the caller supplies. */
#pragma once

#include "resolve/conda.h"
#include "resolve/pip/describe.h"

struct source_order {
    struct pip_problem problem;
    const struct conda_image *image;
    struct pip_requirements *requirements; /* gains the URLs that source packages depend on */
    const struct lock *pins;
    struct source_reader reader;
};

/* `packages` is the solution of the order's problem, and becomes the whole and complete list. `lock`, which
 * has all other packages, gains what building takes. */
bool sources_resolve(const struct source_order *order, struct lock *lock, struct packages *packages,
                     struct error *err);
