/* glibc's ld.so.cache: library names and the paths that they stand for. */
#pragma once

#include "base/map.h"

struct ld_cache_entry {
    const char *name, *path;
    unsigned machine; /* EM_X86_64 or EM_AARCH64 */
};

struct ld_cache_entries {
    struct ld_cache_entry *items;
    size_t len, cap;
};

/* Of two entries with one name, the earlier loads. */
struct bytes ld_cache_encode(struct arena *arena, const struct ld_cache_entries *entries);
/* Name → path, as the loader for `machine` reads it. The strings point into `cache`, which a NUL must follow.
 * What is damaged is left out. */
struct map ld_cache_decode(struct arena *arena, struct bytes cache, unsigned machine);
