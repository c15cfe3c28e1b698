#include "base/cache_prune.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DEFAULT_LIMIT "50GB"
#define TRIM_MARK CACHE_DERIVED "/trimmed"

enum {
    TRIM_INTERVAL = 3600
};

struct entry {
    const char *path;
    struct timespec used;
    uint64_t size;
    bool is_download, is_folder;
};

struct survey {
    struct arena *arena;
    VEC(struct entry) entries;
    struct map counted; /* the inodes that have several names */
};

/* Nothing else is touched, since the user may have given cudabox a folder that holds other things. */
static bool is_entry_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (strspn(at, "0123456789abcdef") >= sizeof(struct sha256) - 1)
            return true;
    return strstr(name, TEMPORARY_MARK);
}

static bool list_folder(struct arena *arena, const char *folder, struct strv *paths, struct error *err)
{
    struct stat status;
    *paths = (struct strv){};
    if (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
        return true;
    if (!folder_list(arena, folder, paths, err))
        return false;
    vec_each(path, paths)
        *path = path_join(arena, folder, *path);
    return true;
}

static bool list_entries(struct survey *survey, const struct cache *cache, const char *part,
                         struct error *err)
{
    struct strv sections, paths;
    struct stat status;
    if (!list_folder(survey->arena, path_join(survey->arena, cache_root(cache), part), &sections, err))
        return false;
    vec_each(section, &sections) {
        if (!list_folder(survey->arena, *section, &paths, err))
            return false;
        vec_each(path, &paths)
            if (is_entry_name(path_name(*path)) && lstat(*path, &status) == 0)
                vec_push(survey->arena, &survey->entries,
                         (struct entry){*path, status.st_atim,
                                        .is_download = text_equal(part, CACHE_DOWNLOADS),
                                        .is_folder = S_ISDIR(status.st_mode)});
    }
    return true;
}

static bool is_first_name(struct survey *survey, const struct stat *status)
{
    if (status->st_nlink < 2 || S_ISDIR(status->st_mode))
        return true;
    const char *inode = arena_printf(survey->arena, "%ju", (uintmax_t)status->st_ino);
    bool is_first = !map_get(&survey->counted, inode);
    map_put(survey->arena, &survey->counted, inode, inode);
    return is_first;
}

static void weigh(struct survey *survey, struct entry *entry)
{
    FTS *walk =
        memory_check(fts_open((char *[]){(char *)entry->path, nullptr}, FTS_PHYSICAL | FTS_NOCHDIR, nullptr));
    for (const FTSENT *file; (file = fts_read(walk));)
        if (file->fts_info != FTS_DP && file->fts_info != FTS_NS && is_first_name(survey, file->fts_statp))
            entry->size += (uint64_t)file->fts_statp->st_blocks * S_BLKSIZE;
    fts_close(walk);
    if (entry->is_folder) /* listing it was no use of it */
        utimensat(AT_FDCWD, entry->path, (struct timespec[]){entry->used, {.tv_nsec = UTIME_OMIT}}, 0);
}

static int latest_first(const void *a, const void *b)
{
    const struct timespec *first = &((const struct entry *)a)->used,
                          *second = &((const struct entry *)b)->used;
    if (first->tv_sec != second->tv_sec)
        return first->tv_sec > second->tv_sec ? -1 : 1;
    return (first->tv_nsec < second->tv_nsec) - (first->tv_nsec > second->tv_nsec);
}

/* A file that entries share counts for the latest of them, since it stays as long as that does. */
static bool take_survey(const struct cache *cache, struct survey *survey, struct error *err)
{
    if (!list_entries(survey, cache, CACHE_DOWNLOADS, err) ||
        !list_entries(survey, cache, CACHE_DERIVED, err))
        return false;
    vec_sort(&survey->entries, latest_first);
    vec_each(entry, &survey->entries) {
        if (!interrupt_check(err))
            return false;
        weigh(survey, entry);
    }
    return true;
}

static void count(struct cache_usage *usage, const struct entry *entry)
{
    *(entry->is_download ? &usage->downloads : &usage->derived) += entry->size;
}

bool cache_measure(struct context *ctx, struct cache_usage *out, struct error *err)
{
    struct survey survey = {ctx->arena};
    *out = (struct cache_usage){};
    if (!take_survey(ctx->cache, &survey, err))
        return false;
    vec_each(entry, &survey.entries)
        count(out, entry);
    return true;
}

bool cache_limit(uint64_t *out, struct error *err)
{
    const char *text = getenv("CUDABOX_CACHE_LIMIT");
    return text_parse_size(text && *text ? text : DEFAULT_LIMIT, out) ||
           error_set(err, ERROR_USAGE, "CUDABOX_CACHE_LIMIT is `%s`, which is not a size such as 20GB", text);
}

/* A folder is moved away first, so that a prune which is killed leaves no half of it under its name. */
static bool remove_entry(struct context *ctx, const struct entry *entry, struct error *err)
{
    if (!entry->is_folder)
        return folder_remove(entry->path, err);
    const char *doomed = arena_printf(ctx->arena, "%s" TEMPORARY_MARK "%08x", entry->path, arc4random());
    if (!strstr(path_name(entry->path), TEMPORARY_MARK) && rename(entry->path, doomed) != 0)
        return error_errno(err, errno, "cannot remove `%s`", entry->path);
    return folder_remove(entry->path, err) && folder_remove(doomed, err);
}

static bool remove_excess(struct context *ctx, const struct prune_order *order, time_t spared_since,
                          struct cache_usage *removed, struct error *err)
{
    struct survey survey = {ctx->arena};
    if (!take_survey(ctx->cache, &survey, err))
        return false;
    uint64_t seen = 0;
    *removed = (struct cache_usage){};
    vec_each(entry, &survey.entries) {
        bool is_litter = strstr(path_name(entry->path), TEMPORARY_MARK);
        seen += is_litter ? 0 : entry->size;
        bool is_wanted =
            (order->most && seen <= order->most) || (entry->is_download && order->keeps_downloads);
        if ((is_wanted && !is_litter) || entry->used.tv_sec >= spared_since)
            continue;
        if (!interrupt_check(err) || !remove_entry(ctx, entry, err))
            return false;
        count(removed, entry);
    }
    return true;
}

bool cache_prune(struct context *ctx, const struct prune_order *order, struct cache_usage *removed,
                 struct error *err)
{
    if (!cache_try_alone(ctx->cache))
        ui_step(ctx->ui, "Waiting", "for other commands that use `%s` to end", cache_root(ctx->cache));
    return cache_hold_alone(ctx->cache, err) && remove_excess(ctx, order, INT64_MAX, removed, err);
}

bool cache_trim(struct context *ctx, struct error *err)
{
    const char *mark = path_join(ctx->arena, cache_root(ctx->cache), TRIM_MARK);
    time_t lately = time(nullptr) - TRIM_INTERVAL;
    struct prune_order order = {};
    struct cache_usage removed;
    struct stat status;
    if (!cache_limit(&order.most, err))
        return false;
    if ((stat(mark, &status) == 0 && status.st_mtime > lately) || !cache_try_alone(ctx->cache))
        return true;
    if (!file_write(mark, (struct bytes){}, 0666, err) || !remove_excess(ctx, &order, lately, &removed, err))
        return false;
    if (removed.downloads + removed.derived)
        ui_step(ctx->ui, "Pruned", "%s from the cache, to keep it under %s (CUDABOX_CACHE_LIMIT)",
                text_size(ctx->arena, removed.downloads + removed.derived),
                text_size(ctx->arena, order.most));
    return true;
}
