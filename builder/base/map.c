#include "base/map.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

/* The slot that holds the key, or the empty one where it would go. */
static uint32_t *find_slot(const struct map *map, const char *key, size_t len)
{
    for (size_t at = XXH64(key, len, 0);; at++) {
        uint32_t *slot = &map->slots[at & (map->slot_count - 1)];
        if (!*slot)
            return slot;
        const char *other = map->entries.items[*slot - 1].key;
        if (strncmp(other, key, len) == 0 && other[len] == '\0')
            return slot;
    }
}

void *map_get_slice(const struct map *map, const char *key, size_t len)
{
    uint32_t index = map->slots ? *find_slot(map, key, len) : 0;
    return index ? map->entries.items[index - 1].value : nullptr;
}

void *map_get(const struct map *map, const char *key)
{
    return map_get_slice(map, key, strlen(key));
}

static void grow(struct arena *arena, struct map *map)
{
    map->slot_count = MAX(map->slot_count * 2, 8);
    map->slots = arena_array(arena, uint32_t, map->slot_count);
    uint32_t index = 0;
    map_each(entry, map)
        *find_slot(map, entry->key, strlen(entry->key)) = ++index;
}

void map_put(struct arena *arena, struct map *map, const char *key, const void *value)
{
    if (map->entries.len * 2 >= map->slot_count)
        grow(arena, map);
    uint32_t *slot = find_slot(map, key, strlen(key));
    if (!*slot) {
        vec_push(arena, &map->entries, (struct map_entry){.key = key});
        *slot = (uint32_t)map->entries.len;
    }
    map->entries.items[*slot - 1].value = (void *)value;
}

struct strv map_sorted_keys(struct arena *arena, const struct map *map)
{
    struct strv keys = {};
    map_each(entry, map)
        vec_push(arena, &keys, entry->key);
    strv_sort(&keys);
    return keys;
}
