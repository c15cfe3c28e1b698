/* What commands call TARGET: a recipe, a bundle, an output folder, oci:DIR or docker://REF. */
#pragma once

#include "inspect/contents.h"

/* A recipe is built first if needed, without checks. */
bool open_image(struct context *ctx, const char *argument, struct image *out, struct error *err);
/* The same, but it also takes a lock file. */
bool open_contents(struct context *ctx, const char *argument, struct contents *out, struct error *err);
