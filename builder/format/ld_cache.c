#include "format/ld_cache.h"

#include "base/buf.h"
#include "base/limits.h"

#include <ctype.h>
#include <elf.h>
#include <string.h>

#define MAGIC "glibc-ld.so.cache1.1"
/* Before glibc 2.32, a table in an older format came first. */
#define OLD_MAGIC "ld.so-1.7.0"
#define OLD_HEADER_SIZE 16
#define OLD_ENTRY_SIZE 12
#define LITTLE_ENDIAN_FLAG 2

struct cache_header {
    char magic[sizeof(MAGIC) - 1];
    uint32_t count, strings_size, flags, unused[4];
};

struct cache_entry {
    uint32_t flags, name, path, os_version;
    uint64_t hardware;
};

static uint32_t machine_flags(unsigned machine)
{
    return machine == EM_AARCH64 ? 0x0a03 : 0x0303;
}

static unsigned take_number(const char **text)
{
    unsigned number = 0;
    while (isdigit((unsigned char)**text))
        number = number * 10 + (unsigned)(*(*text)++ - '0');
    return number;
}

/* The order that the loader's binary search expects: digits count as numbers, and come after all else. */
static int compare_names(const char *a, const char *b)
{
    while (*a) {
        bool a_is_number = isdigit((unsigned char)*a), b_is_number = isdigit((unsigned char)*b);
        if (a_is_number != b_is_number)
            return a_is_number ? 1 : -1;
        int difference = a_is_number ? (int)(take_number(&a) - take_number(&b)) : *a++ - *b++;
        if (difference)
            return difference;
    }
    return -*b;
}

static int compare_entries(const void *left, const void *right)
{
    const struct ld_cache_entry *a = *(const struct ld_cache_entry *const *)left;
    const struct ld_cache_entry *b = *(const struct ld_cache_entry *const *)right;
    return compare_names(b->name, a->name) ?: (a > b) - (a < b);
}

static uint32_t add_string(struct buf *strings, const char *text)
{
    uint32_t offset = strings->len;
    buf_add(strings, text, strlen(text) + 1);
    return offset;
}

struct bytes ld_cache_encode(struct arena *arena, const struct ld_cache_entries *entries)
{
    VEC(const struct ld_cache_entry *) sorted = {};
    vec_each(entry, entries)
        vec_push(arena, &sorted, entry);
    vec_sort(&sorted, compare_entries);

    scoped_buf struct buf out = {};
    size_t strings_start = sizeof(struct cache_header) + sorted.len * sizeof(struct cache_entry);
    buf_add_zeros(&out, strings_start);
    for (size_t i = 0; i < sorted.len; i++) {
        struct cache_entry entry = {.flags = machine_flags(sorted.items[i]->machine)};
        entry.name = add_string(&out, sorted.items[i]->name);
        entry.path = add_string(&out, sorted.items[i]->path);
        memcpy(out.data + sizeof(struct cache_header) + i * sizeof(entry), &entry, sizeof(entry));
    }
    struct cache_header header = {
        .count = sorted.len, .strings_size = out.len - strings_start, .flags = LITTLE_ENDIAN_FLAG};
    memcpy(header.magic, MAGIC, sizeof(header.magic));
    memcpy(out.data, &header, sizeof(header));
    return buf_to_bytes(&out, arena);
}

static struct bytes skip_old_table(struct bytes cache)
{
    uint32_t count;
    if (cache.len < OLD_HEADER_SIZE || memcmp(cache.data, OLD_MAGIC, strlen(OLD_MAGIC)) != 0)
        return cache;
    memcpy(&count, cache.data + OLD_HEADER_SIZE - sizeof(count), sizeof(count));
    size_t skip = MIN(roundup(OLD_HEADER_SIZE + (size_t)count * OLD_ENTRY_SIZE, 8), cache.len);
    return (struct bytes){cache.data + skip, cache.len - skip};
}

static const char *string_at(struct bytes cache, uint32_t offset)
{
    if (offset >= cache.len)
        return nullptr;
    const char *text = (const char *)cache.data + offset;
    return strnlen(text, LIMIT_PATH_LENGTH) < LIMIT_PATH_LENGTH ? text : nullptr;
}

struct map ld_cache_decode(struct arena *arena, struct bytes cache, unsigned machine)
{
    struct map paths = {};
    struct cache_header header;
    cache = skip_old_table(cache);
    if (cache.len < sizeof(header) || memcmp(cache.data, MAGIC, sizeof(header.magic)) != 0)
        return paths;
    memcpy(&header, cache.data, sizeof(header));

    struct cache_entry entry;
    size_t count = MIN(header.count, (cache.len - sizeof(header)) / sizeof(entry));
    for (size_t i = 0; i < count; i++) {
        memcpy(&entry, cache.data + sizeof(header) + i * sizeof(entry), sizeof(entry));
        const char *name = string_at(cache, entry.name), *path = string_at(cache, entry.path);
        if (name && path && entry.flags == machine_flags(machine) && !entry.hardware &&
            !map_get(&paths, name))
            map_put(arena, &paths, name, path);
    }
    return paths;
}
