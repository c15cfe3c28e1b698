/* Builds an image again from the recipe and lock inside it, and compares. Only downloads are taken from the
 * cache, and those are hashed again, so no earlier result can vouch for itself. */
#pragma once

#include "inspect/compare.h"

struct verify_options {
    const char *inputs; /* a bundle or a recipe that has the local files; may be null */
    struct strv secrets;
};

struct verdict {
    struct sha256 rebuilt_id;
    const char *other_release; /* the cudabox that built the image, if it is not this one; else null */
    /* From the rebuilt image to the given one. `own` is what cudabox itself writes: its files and settings.
     */
    struct differences files, own;
};

/* A difference is a result and no error, but a damaged image is an ERROR_CHECK. */
bool verify_image(struct context *ctx, const struct image *image, const struct verify_options *options,
                  struct verdict *out, struct error *err);
