/* A rootfs has no OCI config, so the same settings stand in the files that login shells, enroot and Apptainer
 * read. The user's values are quoted and stay text in all of them. */
#pragma once

#include "image/image.h"
#include "piece/draft.h"

/* Also adds the working folder, if `tree` lacks it. */
bool startup_write(const struct image *image, const struct tree *tree, struct draft *draft,
                   struct error *err);
