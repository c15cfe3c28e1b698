/* An image as a SquashFS, alone for enroot or inside a SIF for Apptainer. Both are made straight from the
 * layers, and their bytes depend only on the image and the codec. Call these from the main thread. */
#pragma once

#include "image/image.h"

bool squashfs_write(struct context *ctx, const struct image *image, enum codec codec, const char *path,
                    struct error *err);
bool squashfs_write_sif(struct context *ctx, const struct image *image, enum codec codec, const char *path,
                        struct error *err);
