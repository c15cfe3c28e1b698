/* A hash map from borrowed strings to pointers, in an arena. `{}` is empty. It iterates in insertion order,
 * so nothing that cudabox writes depends on the hash. */
#pragma once

#include "base/vec.h"

struct map_entry {
    const char *key;
    void *value;
};

struct map {
    VEC(struct map_entry) entries;
    uint32_t *slots; /* an index into `entries` plus one, or 0 */
    size_t slot_count;
};

#define map_each(entry, map) vec_each(entry, &(map)->entries)

/* Null if the key is absent. */
void *map_get(const struct map *map, const char *key);
/* The same, for a key that is the first `len` bytes of a longer string. */
void *map_get_slice(const struct map *map, const char *key, size_t len);
/* A key that is already there keeps its place and takes the new value. */
void map_put(struct arena *arena, struct map *map, const char *key, const void *value);
struct strv map_sorted_keys(struct arena *arena, const struct map *map);
