/* Lends the host's driver to a sandbox with no help from nvidia-container-toolkit. */
#pragma once

#include "engine/engine.h"

/* Adds the devices, libraries and programs to the sandbox's mounts, and their folders to `env`. */
bool driver_lend(struct arena *arena, const struct launch *launch, struct sandbox *sandbox, struct map *env,
                 struct error *err);

/* The driver's libraries on the host: each of their names, sonames included → the real file. */
bool driver_libraries(struct arena *arena, const struct host *host, struct map *out, struct error *err);
