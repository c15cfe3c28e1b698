/* What an environment holds of a target: the image's /opt/conda and /usr/local, as loose pieces. */
#pragma once

#include "assemble/assemble.h"

struct subset {
    struct sha256 key; /* of all that decides the rest */

    /* A recipe whose packages say it all needs no image. Otherwise `order.recipe` is null. */
    struct assemble_order order;
    struct image image;

    /* Set by subset_gather, as is the image's `env`. */
    struct tree *tree;
};

/* Locks a recipe if needed, and is otherwise quick. */
bool subset_identify(struct context *ctx, const char *target, struct subset *out, struct error *err);
bool subset_gather(struct context *ctx, struct subset *subset, struct error *err);

/* Whether an environment has what stands at this path of the image. */
bool subset_covers(const char *path);
