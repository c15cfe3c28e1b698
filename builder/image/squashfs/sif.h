/* Apptainer's container format: a table of objects, of which one is the root file system. */
#pragma once

#include "image/image.h"

/* All that comes before a SquashFS of `size` bytes, which ends the file. */
struct bytes sif_head(struct arena *arena, const struct image *image, uint64_t size);
