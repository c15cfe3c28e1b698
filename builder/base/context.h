/* What every stage of one command shares. */
#pragma once

#include "base/cache.h"
#include "base/pool.h"
#include "base/ui.h"

#define CUDABOX_VERSION "0.1.0"

#ifdef __aarch64__
#define HOST_ARCH "arm64"
#else
#define HOST_ARCH "amd64"
#endif

struct context {
    struct arena
        *arena; /* lasts as long as the command; results live here unless a function takes an arena */
    struct cache *cache;
    struct pool *pool;
    struct ui *ui;
    bool offline;
};
