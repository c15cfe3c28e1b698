/* Every package in an image: those of its lock, and those that only its files tell of. */
#pragma once

#include "image/image.h"
#include "recipe/lock.h"

struct inventory {
    struct target target;
    const char *distribution, *release; /* "debian" and "12"; null if the image does not say */
    /* One that is not in the lock has an empty `path` and no digest. It came with a foreign base or a `run`
     * step, or is the Python project inside a conda package, which is what advisories name. */
    struct packages packages;
};

bool inventory_take(struct context *ctx, const struct image *image, struct inventory *out, struct error *err);
