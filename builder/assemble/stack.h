/* An image being put together: pieces go into its tree, and are sealed into layers a group at a time. Within
 * a group each path ends up in one layer only, so that the order of its layers does not matter. */
#pragma once

#include "image/image.h"

struct layer_plan;

struct stack {
    struct context *ctx;
    enum codec codec;
    struct tree *tree;
    size_t sealed; /* how many of the tree's placements are in layers */
    VEC(struct layer_plan *) plans;
};

struct stack stack_new(struct context *ctx, enum codec codec);
/* Starts from another image, whose layers are kept as they are. */
bool stack_start_from(struct stack *stack, const struct image *base, struct error *err);
bool stack_add(struct stack *stack, const struct pieces *pieces, struct error *err);

/* Makes one layer of what was added since the last seal, or none if nothing was. A piece that is a layer
 * already, with deletions, must be alone in its group. */
bool stack_seal(struct stack *stack, const char *name, struct error *err);
/* Adds such a piece, and seals it under its own name. */
bool stack_add_layer(struct stack *stack, const struct piece *piece, struct error *err);
/* Seals into at most `most_layers`. A large package gets a layer of its own, the same in every image. The
 * others share layers by their names, so that adding one changes only one layer. */
bool stack_seal_packages(struct stack *stack, size_t most_layers, struct error *err);

/* Writes the layers that the cache lacks, and lists all in the image. */
bool stack_finish(struct stack *stack, struct image *image, struct error *err);
