#include "base/cache.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

struct cache {
    struct arena *arena;
    const char *root;
    int hold;
};

static const char *default_root(struct arena *arena)
{
    const char *chosen = getenv("CUDABOX_CACHE"), *xdg = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (chosen && *chosen)
        return chosen;
    if (xdg && *xdg == '/')
        return path_join(arena, xdg, "cudabox");
    return home && *home ? path_join(arena, home, ".cache/cudabox") : NULL;
}

static void release_hold(void *cache)
{
    fd_release(&((struct cache *)cache)->hold);
}

bool cache_open(struct arena *arena, struct cache **out, struct error *err)
{
    const char *root = default_root(arena);
    if (!root) {
        error_set(err, ERROR_HOST, "there is no place for the cache, because HOME is not set");
        return error_hint(err, "set CUDABOX_CACHE to a folder");
    }
    *out = arena_make(arena, struct cache);
    **out = (struct cache){arena, file_absolute(arena, root), -1};
    arena_defer(arena, release_hold, *out);
    return true;
}

const char *cache_root(const struct cache *cache)
{
    return cache->root;
}

bool cache_hold(struct cache *cache, struct error *err)
{
    return cache->hold >= 0 ||
           file_lock(path_join(cache->arena, cache->root, "lock"), LOCK_SH, &cache->hold, err) ||
           error_hint(err, "set CUDABOX_CACHE to a folder that you can write");
}

const char *cache_path(const struct cache *cache, const char *section, const char *name)
{
    return arena_printf(cache->arena, "%s/%s/%s", cache->root, section, name);
}

bool cache_touch(const char *path)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}};
    return utimensat(AT_FDCWD, path, times, 0) == 0 || file_exists(path);
}

bool cache_get(const struct cache *cache, const char *section, const struct sha256 *key, struct bytes *out)
{
    scoped_error struct error missing = {0};
    const char *path = cache_path(cache, section, key->hex);
    uint64_t checksum;
    if (!cache_touch(path) || !file_read(cache->arena, path, SIZE_MAX, out, &missing) ||
        out->len < sizeof checksum)
        return false;
    out->len -= sizeof checksum;
    memcpy(&checksum, out->data + out->len, sizeof checksum);
    return checksum == XXH64(out->data, out->len, 0);
}

bool cache_put(const struct cache *cache, const char *section, const struct sha256 *key, struct bytes record,
               struct error *err)
{
    uint64_t checksum = XXH64(record.data, record.len, 0);
    scoped_new_file struct new_file file = {0};
    return new_file_open(&file, cache_path(cache, section, key->hex), 0444, err) &&
           writer_write(file.writer, record.data, record.len, err) &&
           writer_write(file.writer, &checksum, sizeof checksum, err) && new_file_commit(&file, err);
}

/* Copies of one blob have different stamps, so the stamp is in the key and the record is empty. */
static struct sha256 stamp_key(const struct cache *cache, const char *stamp, const struct sha256 *digest)
{
    return sha256_of(text_bytes(arena_printf(cache->arena, "%s %s", digest->hex, stamp)));
}

bool cache_vouch(const struct cache *cache, const char *path, const struct sha256 *digest, struct error *err)
{
    const char *stamp = file_stamp(cache->arena, path);
    if (!stamp)
        return true;
    struct sha256 key = stamp_key(cache, stamp, digest);
    return cache_put(cache, "stamps", &key, (struct bytes){0}, err);
}

bool cache_verify(const struct cache *cache, const char *path, const struct sha256 *digest)
{
    const char *stamp = cache_touch(path) ? file_stamp(cache->arena, path) : NULL;
    if (!stamp)
        return false;
    struct sha256 key = stamp_key(cache, stamp, digest);
    if (cache_touch(cache_path(cache, "stamps", key.hex)))
        return true;

    scoped_error struct error ignored = {0};
    struct sha256 actual;
    if (!sha256_of_file(path, &actual, &ignored) || !sha256_equal(&actual, digest))
        return false;
    cache_put(cache, "stamps", &key, (struct bytes){0}, &ignored);
    return true;
}

static void remove_scratch(void *folder)
{
    scoped_error struct error left_for_prune = {0};
    folder_remove(folder, &left_for_prune);
}

bool cache_scratch(const struct cache *cache, struct arena *arena, const char **folder, struct error *err)
{
    char *path =
        arena_printf(arena, "%s/scratch/" TEMPORARY_MARK "%08x%08x", cache->root, arc4random(), arc4random());
    arena_defer(arena, remove_scratch, path);
    *folder = path;
    return folder_make(path, err);
}
