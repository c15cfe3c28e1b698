/* The project's .cudabox/ folder. */
#pragma once

#include "develop/ide.h"

#define WRAPPERS_FOLDER ".cudabox"
/* Set in the development container, where the tools need no wrapping. */
#define IN_CONTAINER "CUDABOX_DEVCONTAINER"

bool wrappers_write(struct arena *arena, const struct ide_order *order, struct error *err);
