/* The conda packages of an image: the toolkit's components, cuDNN, a host compiler and the recipe's `conda`.
 */
#pragma once

#include "recipe/target.h"
#include "resolve/conda_solve.h"

struct conda_image {
    const struct conda_channels *channels;
    const struct recipe *recipe;
    const struct target_choice *choice;
    const char *glibc, *cuda;
    /* Of the target's components, and "cudart", those that come from conda. */
    struct strv components;
    bool needs_cudnn, needs_compiler;
    const char *python;        /* a spec to add, or null */
    struct conda_wants limits; /* more of them */
    const struct packages *pins;
};

/* Whether conda's channels package that component, or "cudart", for the toolkit. */
bool conda_has_component(struct arena *arena, const char *toolkit, const char *component);

/* Appends to `out`, which may be null. A conflict is an ERROR_RECIPE, whose text is useful only with
 * `explain`. */
bool conda_resolve(const struct conda_image *image, bool explain, struct packages *out, struct error *err);
