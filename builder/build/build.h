/* The whole pipeline: lock, assemble, check, write. */
#pragma once

#include "build/output.h"
#include "recipe/lock.h"
#include "recipe/recipe.h"

struct build_options {
    struct output_order output; /* a NULL folder means out/NAME */
    bool locked;
    struct strv secrets; /* as --secret takes them */
};

struct build {
    struct recipe recipe;
    struct lock lock;
    struct image image;
    struct strv notes;
    struct output_order output;
};

/* Locks if needed and assembles the image in the cache. The output folder is checked but not written. */
bool build_image(struct context *ctx, const char *recipe_path, const struct build_options *options,
                 struct build *out, struct error *err);
