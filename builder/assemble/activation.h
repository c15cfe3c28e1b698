/* The variables that `conda activate` would set, worked out without running anything, so that an image needs
 * no entrypoint and a build executes no package's code. */
#pragma once

#include "piece/tree.h"

/* Adds CONDA_PREFIX and what /opt/conda/etc/conda's env_vars.d and activate.d set to `env`, which the scripts
 * also read: give it PATH first. A script that shell/shell.h cannot follow changes nothing, and gets a note.
 * Without /opt/conda, nothing happens. */
bool activation_apply(struct arena *arena, const struct tree *tree, struct map *env, struct strv *notes,
                      struct error *err);
