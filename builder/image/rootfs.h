/* The image flattened into one compressed tar file. */
#pragma once

#include "image/image.h"

/* cudabox's own layers are copied without being decoded. One that loses files to a later layer, and a foreign
 * one, is written again first. */
bool rootfs_write(struct context *ctx, const struct image *image, enum codec codec, const char *path,
                  struct error *err);
