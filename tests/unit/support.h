/* What unit tests share: cmocka, a seeded generator, and a context with a cache of its own. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/context.h"
#include "base/file.h"

#include <stdlib.h>

#define assert_ok(call, err)                                                                                 \
    do {                                                                                                     \
        if (!(call))                                                                                         \
            fail_msg("%s: %s", #call, (err)->cause);                                                         \
    } while (0)

/* A number below `bound`. The same seed gives the same sequence everywhere. */
static inline size_t random_below(uint64_t *seed, size_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % bound;
}

static inline int context_setup(void **state)
{
    struct arena *arena = arena_new();
    struct context *ctx = arena_make(arena, struct context);
    scoped_error struct error err = {};
    const char *folder = mkdtemp(arena_strdup(arena, "/tmp/cudabox-test-XXXXXX"));
    *ctx = (struct context){.arena = arena, .pool = pool_new(arena, 3), .ui = ui_new(arena, true)};
    *state = ctx;
    return folder && setenv("CUDABOX_CACHE", folder, 1) == 0 && cache_open(arena, &ctx->cache, &err) ? 0 : -1;
}

static inline int context_teardown(void **state)
{
    const struct context *ctx = *state;
    scoped_arena struct arena *arena = ctx->arena;
    scoped_error struct error err = {};
    return folder_remove(cache_root(ctx->cache), &err) ? 0 : -1;
}

#define context_test(test) cmocka_unit_test_setup_teardown(test, context_setup, context_teardown)
