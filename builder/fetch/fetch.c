#include "fetch/fetcher.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "fetch/git.h"

#include <sys/stat.h>

enum {
    MOST_NAMED = 40
};

struct batch {
    struct fetcher *fetcher;
    bool (*process)(struct download *download, struct error *err);
    struct progress progress;
    atomic_bool incomplete; /* a file is missing, so processing the others would be wasted */
};

struct item {
    struct batch *batch;
    struct download *download;
    bool needs_network;
    struct error fault;
};

struct fetcher *fetch_open(struct context *ctx, const struct recipe *recipe)
{
    struct fetcher *fetcher = arena_make(ctx->arena, struct fetcher);
    *fetcher = (struct fetcher){ctx, mirrors_open(ctx, recipe), http_open(ctx)};
    pthread_mutex_init(&fetcher->mutex, nullptr);
    return fetcher;
}

struct mirrors *fetch_mirrors(struct fetcher *fetcher)
{
    return fetcher->mirrors;
}

struct download download_of_package(const struct package *package, void *owner)
{
    return (struct download){package->source, package->path,
                             package->sha256, package->size,
                             owner,           .snapshot = json_text(package->details, "snapshot")};
}

static bool obtain_from(struct batch *batch, struct download *download, const char *source, const char *path,
                        struct error *err)
{
    const struct context *ctx = batch->fetcher->ctx;
    scoped_arena struct arena *arena = arena_new();
    struct mirror mirror;
    if (!mirror_find(batch->fetcher->mirrors, source, &mirror, err))
        return false;
    if (ctx->offline && !mirror.is_local)
        return error_set(err, ERROR_NOT_FOUND, "it is not in the cache, or is damaged there");
    if (text_starts_with(source, GIT_SOURCE))
        return git_download(batch->fetcher, download, err);
    struct location location;
    if (!fetcher_locate(batch->fetcher, arena, source, path, &location, err))
        return false;
    if (!location.file) {
        download->file = fetch_cache_file(ctx->cache, &download->sha256);
        location.request.progress = &batch->progress;
        return fetcher_download(batch->fetcher, download, &location.request, err);
    }
    scoped_fd int readable = -1;
    download->file = location.file;
    return file_open(location.file, &readable, err) &&
           (cache_verify(ctx->cache, location.file, &download->sha256) ||
            (progress_check(&batch->progress, err) &&
             error_set(err, ERROR_INTEGRITY, "`%s` has changed since it was locked", location.file)));
}

/* Someone who chose a mirror may be behind an air gap, so the snapshot service is then used only if it is
 * chosen too. */
static bool may_use_snapshot(struct fetcher *fetcher, const struct download *download, const char *service)
{
    scoped_error struct error unknown = {};
    struct mirror archive, snapshot;
    return mirror_find_chosen(fetcher->mirrors, download->source, &archive, &unknown) &&
           mirror_find_chosen(fetcher->mirrors, service, &snapshot, &unknown) &&
           (snapshot.address || !archive.address);
}

static bool obtain(struct batch *batch, struct download *download, struct error *err)
{
    const struct context *ctx = batch->fetcher->ctx;
    download->file = fetch_cache_file(ctx->cache, &download->sha256);
    if (cache_verify(ctx->cache, download->file, &download->sha256) ||
        obtain_from(batch, download, download->source, download->path, err))
        return true;
    if (err->kind != ERROR_NOT_FOUND || !download->snapshot)
        return false;
    struct snapshot_place place = mirror_snapshot(ctx->arena, download->source, download->snapshot);
    if (!may_use_snapshot(batch->fetcher, download, place.source))
        return false;
    scoped_error struct error second = {};
    if (obtain_from(batch, download, place.source, path_join(ctx->arena, place.folder, download->path),
                    &second))
        return error_catch(err, ERROR_NOT_FOUND);
    if (second.kind == ERROR_HOST || second.kind == ERROR_INTERRUPTED || ctx->offline)
        return error_move(err, &second);
    return error_set(err, ERROR_NOT_FOUND, "%s, and %s", err->cause, second.cause);
}

bool fetch_one(struct fetcher *fetcher, struct download *download, struct error *err)
{
    struct batch batch = {fetcher, .progress = {.verb = "Fetching", .total = download->size}};
    bool done = cache_hold(fetcher->ctx->cache, err) && obtain(&batch, download, err);
    ui_progress_end(fetcher->ctx->ui);
    return done || error_context(err, "fetching `%s` from `%s`", download->path, download->source);
}

static bool is_about_one_file(const struct error *fault)
{
    return fault->kind == ERROR_NOT_FOUND || fault->kind == ERROR_INTEGRITY;
}

/* A missing or altered file lets the others go on, so that all are named at once. Any other fault ends the
 * batch. */
static bool obtain_item(struct item *item)
{
    struct batch *batch = item->batch;
    if (progress_check(&batch->progress, &item->fault) && obtain(batch, item->download, &item->fault))
        return true;
    batch->incomplete = true;
    if (!is_about_one_file(&item->fault))
        batch->progress.abandoned = true;
    return false;
}

static bool run_process(void *argument, struct error *err)
{
    const struct item *item = argument;
    return !item->batch->process || item->batch->incomplete || item->batch->process(item->download, err);
}

static bool run_local(void *argument, struct error *err)
{
    return !obtain_item(argument) || run_process(argument, err);
}

static bool run_download(void *argument, struct error *err)
{
    (void)err;
    struct item *item = argument;
    if (obtain_item(item) && item->batch->process)
        pool_submit(item->batch->fetcher->ctx->pool, item->download->size, run_process, item);
    return true;
}

static uint64_t size_on_disk(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static bool plan(struct batch *batch, struct item *items, size_t count, struct error *err)
{
    struct context *ctx = batch->fetcher->ctx;
    size_t missing = 0;
    uint64_t begun = 0;
    for (struct item *item = items; item != items + count && !ctx->offline; item++) {
        const struct download *download = item->download;
        struct mirror mirror;
        if (file_exists(fetch_cache_file(ctx->cache, &download->sha256)))
            continue;
        if (!mirror_find(batch->fetcher->mirrors, download->source, &mirror, err))
            return false;
        if (mirror.is_local)
            continue;
        item->needs_network = true;
        missing++;
        batch->progress.total += download->size;
        begun += MIN(download->size,
                     size_on_disk(cache_path(ctx->cache, "downloads/partial", download->sha256.hex)));
    }
    /* What is made from a package is about as large as the package. */
    if (!cache_check_space(ctx->cache, batch->progress.total * (batch->process ? 2 : 1) - begun, err))
        return false;
    if (missing)
        ui_step(ctx->ui, "Fetching", "%zu %s, %s", missing, missing == 1 ? "file" : "files",
                text_size(ctx->arena, batch->progress.total));
    return true;
}

static const char *name_of(const struct download *download)
{
    return path_name(*download->path ? download->path : download->source);
}

static bool name_bad_files(const struct context *ctx, const struct item *items, size_t count,
                           struct error *err)
{
    scoped_buf struct buf list = {};
    size_t bad = 0;
    for (const struct item *item = items; item != items + count; item++)
        if (is_about_one_file(&item->fault) && bad++ < MOST_NAMED)
            buf_printf(&list, "\n  %s (%s): %s", name_of(item->download), item->download->source,
                       item->fault.cause);
    if (!bad)
        return true;
    if (bad > MOST_NAMED)
        buf_printf(&list, "\n  and %zu more", bad - MOST_NAMED);
    error_set(err, ERROR_INTEGRITY, "%zu pinned %s missing or altered:%s", bad,
              bad == 1 ? "file is" : "files are", list.data);
    if (ctx->offline)
        return error_hint(err, "run this once without --offline, or build from a bundle");
    return error_hint(err,
                      "build from a bundle or another mirror to keep these exact files, or pin new ones with "
                      "`cudabox lock RECIPE --update NAME`");
}

/* The most telling failure: those that stopped because of another come last. */
static bool conclude(const struct context *ctx, struct item *items, size_t count, struct error *err)
{
    for (struct item *item = items; item != items + count; item++)
        if (item->fault.kind && item->fault.kind != ERROR_INTERRUPTED && !is_about_one_file(&item->fault)) {
            error_move(err, &item->fault);
            return error_context(err, "fetching `%s` from `%s`", name_of(item->download),
                                 item->download->source);
        }
    for (struct item *item = items; item != items + count; item++)
        if (item->fault.kind == ERROR_INTERRUPTED)
            return error_move(err, &item->fault);
    return name_bad_files(ctx, items, count, err);
}

static int compare_sizes(const void *a, const void *b)
{
    const struct download *first = ((const struct item *)a)->download,
                          *second = ((const struct item *)b)->download;
    if (first->size != second->size)
        return first->size > second->size ? -1 : 1;
    return (first > second) - (first < second);
}

bool fetch_all(struct fetcher *fetcher, struct download *downloads, size_t count,
               bool (*process)(struct download *download, struct error *err), struct error *err)
{
    struct context *ctx = fetcher->ctx;
    scoped_arena struct arena *arena = arena_new();
    struct batch batch = {fetcher, process, {.verb = "Fetching", .watched = ctx->pool}};
    struct item *items = arena_array(arena, struct item, count);
    for (size_t i = 0; i < count; i++)
        items[i] = (struct item){&batch, &downloads[i]};
    vec_qsort(items, count, sizeof *items, compare_sizes);
    if (!cache_hold(ctx->cache, err) || !plan(&batch, items, count, err))
        return false;

    struct pool *network = pool_new(arena, HTTP_PARALLEL);
    for (struct item *item = items; item != items + count; item++)
        if (item->needs_network)
            pool_submit(network, item->download->size, run_download, item);
        else
            pool_submit(ctx->pool, item->download->size, run_local, item);
    bool done = pool_wait(network, err);
    ui_progress_end(ctx->ui);
    done = pool_wait(ctx->pool, err) && done && conclude(ctx, items, count, err);
    for (size_t i = 0; i < count; i++)
        error_clear(&items[i].fault);
    return done;
}
