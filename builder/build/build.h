/* The whole pipeline: lock, assemble, check, write. */
#pragma once

#include "assemble/assemble.h"
#include "build/output.h"

struct build_options {
    struct output_order output; /* a null folder means out/NAME */
    bool locked;
    struct strv secrets; /* as --secret takes them */
};

/* It points into itself, so it must stay where it is. */
struct build {
    struct recipe recipe;
    struct lock lock;
    struct assemble_order order;
    struct output_order output;
    struct image image;
    struct strv notes;
};

/* Reads a recipe and locks it if needed, or opens a bundle. The output folder is checked but not written. */
bool build_load(struct context *ctx, const char *path, const struct build_options *options, struct build *out,
                struct error *err);
/* For a build that has its recipe and lock from elsewhere: fills in the rest of what build_load does. */
bool build_prepare(struct context *ctx, const struct build_options *options, struct build *build,
                   struct error *err);
/* Makes `image` and `notes`. The layers are in the cache. */
bool build_assemble(struct context *ctx, struct build *build, struct error *err);
/* build_load, then build_assemble. */
bool build_image(struct context *ctx, const char *path, const struct build_options *options,
                 struct build *out, struct error *err);
