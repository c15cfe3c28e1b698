/* Files with no digest to go by. Each has a record under downloads/index/ that says what the source last
 * answered. */
#include "fetch/fetcher.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/pack.h"
#include "base/text.h"

#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SECTION "downloads/index"

struct record {
    struct sha256 key;
    uint64_t checked;
    const char *mirror; /* the one that the user had chosen, or "" */
    const char *etag, *modified;
    struct sha256 content;  /* empty if the source has no such file */
    struct sha256 previous; /* kept for a process that is still about to open it */
};

struct query {
    struct fetcher *fetcher;
    struct arena *arena;
    const char *source, *path;
    bool is_package; /* its content goes where locked packages are */
    struct record record;
};

static const char *content_file(const struct query *query, const struct sha256 *digest)
{
    const struct cache *cache = query->fetcher->ctx->cache;
    if (query->is_package)
        return fetch_cache_file(cache, digest);
    return cache_path(cache, SECTION,
                      arena_printf(query->arena, "%.16s-%s", query->record.key.hex, digest->hex));
}

/* False unless both the record and its content are whole. */
static bool load_record(struct query *query)
{
    const struct cache *cache = query->fetcher->ctx->cache;
    struct record record = {query->record.key};
    struct unpack in = {};
    if (!cache_get(cache, SECTION, &record.key, &in.rest))
        return false;
    record.checked = unpack_number(&in);
    record.mirror = unpack_text(&in);
    record.etag = unpack_text(&in);
    record.modified = unpack_text(&in);
    bool exists = sha256_parse(unpack_text(&in), &record.content);
    sha256_parse(unpack_text(&in), &record.previous);
    if (in.broken || (exists && !cache_verify(cache, content_file(query, &record.content), &record.content)))
        return false;
    query->record = record;
    return true;
}

static bool save_record(const struct query *query, struct error *err)
{
    const struct record *record = &query->record;
    scoped_buf struct buf out = {};
    pack_number(&out, (uint64_t)time(nullptr));
    pack_text(&out, record->mirror);
    pack_text(&out, record->etag);
    pack_text(&out, record->modified);
    pack_text(&out, record->content.hex);
    pack_text(&out, record->previous.hex);
    return cache_put(query->fetcher->ctx->cache, SECTION, &record->key, buf_bytes(&out), err);
}

static void replace_content(struct query *query, const struct sha256 *content,
                            const struct http_response *response)
{
    struct record *record = &query->record;
    if (!sha256_equal(&record->content, content) && !query->is_package) {
        if (*record->previous.hex && !sha256_equal(&record->previous, content))
            unlink(content_file(query, &record->previous));
        record->previous = record->content;
    }
    record->content = *content;
    record->etag = *content->hex ? map_get(&response->headers, "etag") : nullptr;
    record->modified = *content->hex ? map_get(&response->headers, "last-modified") : nullptr;
}

/* Each try starts from nothing: the file may have changed since the last one. */
static bool try_refresh(struct query *query, struct http_request request, struct http_response *response,
                        struct error *err)
{
    *response = (struct http_response){};
    scoped_new_file struct new_file file = {};
    if (!new_file_open(&file, content_file(query, &query->record.key), 0444, err))
        return false;
    scoped_writer struct writer *hasher = sha256_writer(file.writer);
    request.sink = hasher;
    if (!request.limit)
        request.limit = query->is_package ? LIMIT_PACKAGE_UNPACKED : LIMIT_INDEX_SIZE;
    if (!http_try(query->fetcher->http, query->arena, &request, response, err))
        return false;
    if (response->status == 304 && *query->record.content.hex)
        return true;
    if (!http_expect_success(&request, response, err)) {
        if (!error_catch(err, ERROR_NOT_FOUND))
            return false;
        replace_content(query, &(struct sha256){}, response);
        return true;
    }
    struct sha256 digest = sha256_writer_digest(hasher);
    const char *path = content_file(query, &digest);
    replace_content(query, &digest, response);
    return new_file_commit_as(&file, path, err) &&
           cache_vouch(query->fetcher->ctx->cache, path, &digest, err);
}

static bool refresh(struct query *query, struct http_request request, struct error *err)
{
    const struct record *record = &query->record;
    if (record->etag)
        strv_add(query->arena, &request.headers,
                 arena_printf(query->arena, "If-None-Match: %s", record->etag));
    else if (record->modified)
        strv_add(query->arena, &request.headers,
                 arena_printf(query->arena, "If-Modified-Since: %s", record->modified));
    struct progress progress = {.verb = "Fetching"};
    request.progress = &progress;
    request.compressible = text_ends_with(query->path, ".json") || text_ends_with(query->path, "/");

    struct http_response response;
    unsigned failures = 0;
    bool done;
    do
        done = try_refresh(query, request, &response, err);
    while (!done && http_back_off(&request, &response, &failures, err));
    ui_progress_end(query->fetcher->ctx->ui);
    return done && save_record(query, err);
}

static bool use_local(const struct query *query, const char *file, struct index_file *out, struct error *err)
{
    scoped_fd int readable = -1;
    if (!file_open(file, &readable, err))
        return false;
    out->file = file;
    if (query->is_package)
        return sha256_of_file(file, &out->version, err);
    out->version =
        sha256_of(text_bytes(arena_printf(query->arena, "%s %s", file, file_stamp(query->arena, file))));
    return true;
}

static bool use_record(const struct query *query, struct index_file *out, struct error *err)
{
    const struct record *record = &query->record;
    if (!*record->content.hex)
        return error_set(err, ERROR_NOT_FOUND, "`%s` has no file `%s`", query->source, query->path);
    *out = (struct index_file){content_file(query, &record->content), record->content};
    return true;
}

static bool answer(struct query *query, unsigned max_age, struct index_file *out, struct error *err)
{
    struct context *ctx = query->fetcher->ctx;
    struct record *record = &query->record;
    struct mirror chosen;
    if (!cache_hold(ctx->cache, err) ||
        !mirror_find_chosen(query->fetcher->mirrors, query->source, &chosen, err))
        return false;
    const char *mirror = chosen.address ? chosen.shown : "";
    record->key = sha256_of(
        text_bytes(arena_printf(query->arena, "%s\n%s\n%d", query->source, query->path, query->is_package)));
    if (!chosen.is_local && load_record(query)) {
        bool same_mirror = text_equal(record->mirror, mirror);
        if (ctx->offline || (same_mirror && (uint64_t)time(nullptr) - record->checked < max_age))
            return use_record(query, out, err);
        if (!same_mirror)
            record->etag = record->modified = nullptr;
    }
    record->mirror = mirror;
    struct location location;
    if (!fetcher_locate(query->fetcher, query->arena, query->source, query->path, &location, err))
        return false;
    if (location.file)
        return use_local(query, location.file, out, err);
    if (!refresh(query, location.request, err))
        return error_context(err, "fetching `%s` from `%s`", query->path, query->source);
    return use_record(query, out, err);
}

bool fetch_index(struct fetcher *fetcher, const char *source, const char *path, unsigned max_age,
                 struct index_file *out, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    return answer(&(struct query){fetcher, arena, source, path}, max_age, out, err);
}

bool fetch_unpinned(struct fetcher *fetcher, struct download *download, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct index_file found;
    struct stat status;
    if (!answer(&(struct query){fetcher, arena, download->source, download->path, .is_package = true}, 0,
                &found, err))
        return false;
    if (stat(found.file, &status) != 0)
        return error_errno(err, errno, "cannot open `%s`", found.file);
    download->file = found.file;
    download->sha256 = found.version;
    download->size = (uint64_t)status.st_size;
    return true;
}
