/* conda's packages as pip would see them. */
#pragma once

#include "resolve/conda_solve.h"
#include "resolve/pip/requirements.h"

/* Their names on PyPI → struct package, for those of `packages` that are conda's Python libraries. */
struct map installed_by_conda(struct arena *arena, const struct packages *packages);
/* The package's version as PEP 440 allows it. */
const char *installed_version(struct arena *arena, const struct package *package);
/* Those versions in `pip` that conda's `packages` do not meet, as limits for solving conda again. */
struct conda_wants installed_limits(struct arena *arena, const struct pip_requirements *requirements,
                                    const struct packages *packages);
/* Both lists as one. A Python package of `more` takes the place of any other of its name, conda's too. */
struct packages installed_with(struct arena *arena, const struct packages *packages,
                               const struct packages *more);
