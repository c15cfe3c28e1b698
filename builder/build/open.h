/* What commands call TARGET: a recipe, an output folder, oci:DIR or docker://REF. */
#pragma once

#include "image/image.h"

/* A recipe is built first if needed, without checks. */
bool open_image(struct context *ctx, const char *argument, struct image *out, struct error *err);
