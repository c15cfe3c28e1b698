#include "base/cache.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

struct cache {
    struct arena *arena;
    const char *root, *derived;
    int hold;
    bool is_used;
};

static void release_hold(void *cache)
{
    fd_release(&((struct cache *)cache)->hold);
}

bool cache_open(struct arena *arena, struct cache **out, struct error *err)
{
    const char *chosen = getenv("CUDABOX_CACHE");
    const char *root = chosen && *chosen ? chosen : file_in_home(arena, HOME_CACHE, "cudabox");
    if (!root) {
        error_set(err, ERROR_HOST, "there is no place for the cache, because HOME is not set");
        return error_hint(err, "set CUDABOX_CACHE to a folder");
    }
    root = file_absolute(arena, root);
    *out = arena_make(arena, struct cache);
    **out = (struct cache){arena, root, path_join(arena, root, CACHE_DERIVED), -1};
    arena_defer(arena, release_hold, *out);
    return true;
}

bool cache_afresh(struct cache *cache, struct cache **out, struct error *err)
{
    if (!cache_hold(cache, err))
        return false;
    *out = arena_make(cache->arena, struct cache);
    **out = *cache; /* borrowing the hold */
    return cache_scratch(cache, cache->arena, &(*out)->derived, err);
}

const char *cache_root(const struct cache *cache)
{
    return cache->root;
}

static bool take_hold(struct cache *cache, int operation, struct error *err)
{
    fd_release(&cache->hold);
    if (file_lock(path_join(cache->arena, cache->root, "lock"), operation, &cache->hold, err))
        return true;
    fd_release(&cache->hold);
    return err->kind != ERROR_INTERRUPTED &&
           error_hint(err, "set CUDABOX_CACHE to a folder that you can write");
}

bool cache_hold(struct cache *cache, struct error *err)
{
    if (cache->hold >= 0)
        return true;
    cache->is_used = take_hold(cache, LOCK_SH, err);
    return cache->is_used;
}

bool cache_is_used(const struct cache *cache)
{
    return cache->is_used;
}

bool cache_hold_alone(struct cache *cache, struct error *err)
{
    return take_hold(cache, LOCK_EX, err);
}

bool cache_try_alone(struct cache *cache)
{
    scoped_error struct error busy = {};
    return take_hold(cache, LOCK_EX | LOCK_NB, &busy);
}

bool cache_check_space(const struct cache *cache, uint64_t needed, struct error *err)
{
    struct statvfs disk;
    if (statvfs(cache->root, &disk) != 0 || !disk.f_blocks || needed <= disk.f_bavail * disk.f_frsize)
        return true;
    error_set(err, ERROR_HOST, "the cache in `%s` needs about %s more, but only %s is free there",
              cache->root, text_size(cache->arena, needed),
              text_size(cache->arena, disk.f_bavail * disk.f_frsize));
    return error_hint(
        err, "set CUDABOX_CACHE to a folder on a larger disk, or free some space (`cudabox cache prune`)");
}

const char *cache_path(const struct cache *cache, const char *section, const char *name)
{
    return arena_printf(cache->arena, "%s/%s/%s",
                        path_is_within(section, CACHE_DOWNLOADS) ? cache->root : cache->derived, section,
                        name);
}

bool cache_touch(const char *path)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}};
    return utimensat(AT_FDCWD, path, times, 0) == 0 || file_exists(path);
}

bool cache_get(const struct cache *cache, const char *section, const struct sha256 *key, struct bytes *out)
{
    scoped_error struct error missing = {};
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
    scoped_new_file struct new_file file = {};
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
    return cache_put(cache, "stamps", &key, (struct bytes){}, err);
}

bool cache_verify(const struct cache *cache, const char *path, const struct sha256 *digest)
{
    const char *stamp = cache_touch(path) ? file_stamp(cache->arena, path) : nullptr;
    if (!stamp)
        return false;
    struct sha256 key = stamp_key(cache, stamp, digest);
    if (cache_touch(cache_path(cache, "stamps", key.hex)))
        return true;

    scoped_error struct error ignored = {};
    struct sha256 actual;
    if (!sha256_of_file(path, &actual, &ignored) || !sha256_equal(&actual, digest))
        return false;
    cache_put(cache, "stamps", &key, (struct bytes){}, &ignored);
    return true;
}

static void remove_scratch(void *folder)
{
    scoped_error struct error left_for_prune = {};
    folder_remove(folder, &left_for_prune);
}

bool cache_scratch(const struct cache *cache, struct arena *arena, const char **folder, struct error *err)
{
    char *path = arena_printf(arena, "%s/scratch/" TEMPORARY_MARK "%08x%08x", cache->derived, arc4random(),
                              arc4random());
    arena_defer(arena, remove_scratch, path);
    *folder = path;
    return folder_make(path, err);
}
