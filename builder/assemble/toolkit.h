/* /usr/local/cuda in NVIDIA's layout, and the host compiler under its usual names. Packages' files stay where
 * their packages put them; what the layout lacks is added as relative links. */
#pragma once

#include "piece/draft.h"
#include "piece/tree.h"
#include "recipe/lock.h"

void toolkit_link(const struct tree *tree, const struct target *target, struct draft *draft);
