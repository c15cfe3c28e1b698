/* /usr/local/cuda in NVIDIA's layout, and the host compiler under its usual names. Packages' files stay where
 * their packages put them; what the layout lacks is added as relative links. */
#pragma once

#include "piece/draft.h"
#include "piece/tree.h"
#include "recipe/lock.h"

/* "usr/local/cuda-12.9" */
const char *toolkit_root(struct arena *arena, const struct target *target);
/* "targets/x86_64-linux", below the root, where include/ and lib/ really are. */
const char *toolkit_target_folder(const struct target *target);

void toolkit_link(const struct tree *tree, const struct target *target, struct draft *draft);
