/* An environment's variables, and how they enter and leave a process's own. */
#pragma once

#include "base/map.h"
#include "piece/tree.h"

/* The folder of the environment that is in use. */
#define VARIABLE_ACTIVE "CUDABOX_ENV"

/* The image's, as they must be for its `tree` in `folder`, and the compiler's. */
struct map variables_for_host(struct arena *arena, const struct map *image_env, const struct tree *tree,
                              const char *folder);
/* Whether an environment's value goes before the user's, rather than in its place. */
bool variable_is_list(const char *name);

/* What takes this process's variables from the environment in use, if any, to the one with `variables`, which
 * may be null for none. A null value means to unset. What the user has changed meanwhile stays. */
struct map variables_switch(struct arena *arena, const struct map *variables);
