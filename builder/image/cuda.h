/* Where the toolkit stands in an image. */
#pragma once

#include "recipe/lock.h"

/* "usr/local/cuda-12.9" */
const char *toolkit_root(struct arena *arena, const struct target *target);
/* "targets/x86_64-linux", below the root, where include/ and lib/ really are. */
const char *toolkit_target_folder(const struct target *target);
