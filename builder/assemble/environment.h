/* The variables that an image presets, so that nothing in it needs an entrypoint or activating. */
#pragma once

#include "piece/tree.h"
#include "recipe/lock.h"

/* Adds to `env`, which holds the base image's variables, if any. The tree has the packages and the toolkit.
 */
bool environment_preset(struct arena *arena, const struct tree *tree, const struct lock *lock,
                        struct map *env, struct error *err);
