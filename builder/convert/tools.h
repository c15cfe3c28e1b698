/* Locked conda programs that run on this host, such as uv and Python. They find their libraries from their
 * own place, so they need no sandbox. */
#pragma once

#include "fetch/fetch.h"
#include "format/codec.h"
#include "recipe/lock.h"

/* Of `packages`, those of conda that `roots` names and all that they depend on. */
struct packages tools_closure(struct arena *arena, const struct packages *packages, const struct strv *roots);
/* Installs packages of `lock` in the cache, and gives the folder that stands for /opt/conda. Nobody may write
 * there. Call it from the main thread. */
bool tools_install(struct context *ctx, struct fetcher *fetcher, const struct lock *lock,
                   const struct packages *packages, enum codec codec, const char **prefix, struct error *err);
