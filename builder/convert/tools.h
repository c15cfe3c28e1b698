/* Locked conda programs that run on this host, such as uv and Python. They find their libraries from their
 * own place, so they need no sandbox. */
#pragma once

#include "fetch/fetch.h"
#include "format/codec.h"
#include "recipe/lock.h"

/* Of `packages`, the conda package `name` and all that it depends on. Empty if it is absent. */
struct packages tools_closure(struct arena *arena, const struct packages *packages, const char *name);
/* Installs packages of `lock` in the cache, and gives the folder that stands for /opt/conda. Nobody may write
 * there. Call it from the main thread. */
bool tools_install(struct context *ctx, struct fetcher *fetcher, const struct lock *lock,
                   const struct packages *packages, enum codec codec, const char **prefix, struct error *err);
