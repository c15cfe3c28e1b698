/* What an image says of itself. Nothing in it is trusted. */
#pragma once

#include "image/image.h"
#include "recipe/lock.h"

struct contents {
    const struct image *image; /* Null, as is `tree`, where there is only a lock file */
    struct tree *tree;
    const struct lock *lock; /* Null for an image that cudabox did not build */
    struct bytes recipe;     /* its text; `data` is null if there is none */
};

bool contents_of_image(struct context *ctx, const struct image *image, struct contents *out,
                       struct error *err);
/* With the recipe beside it, if there is one. */
bool contents_of_lock(struct arena *arena, const char *path, struct contents *out, struct error *err);
/* An ERROR_USAGE that says what `purpose` needs, unless there is a lock. */
bool contents_require_lock(const struct contents *contents, const char *purpose, struct error *err);
