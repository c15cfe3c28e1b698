/* An image's software bill of materials, as SPDX 2.3 JSON. It depends only on the image ID and name. */
#pragma once

#include "image/image.h"

/* ERROR_USAGE for an image with no lock. `codec` is unused: it is there for the table of formats. */
bool sbom_write(struct context *ctx, const struct image *image, enum codec codec, const char *path,
                struct error *err);
