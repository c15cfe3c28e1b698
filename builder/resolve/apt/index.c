#include "resolve/apt/index.h"

#include "base/file.h"
#include "base/pack.h"
#include "base/path.h"
#include "base/text.h"
#include "format/codec.h"
#include "format/control.h"

#include <string.h>

#define STANZA_SIZE_LIMIT (16 * MIB)
#define TEXT_SIZE_LIMIT GIB

static const char *const field_names[APT_FIELD_COUNT] = {
    [APT_PACKAGE] = "Package",   [APT_VERSION] = "Version",     [APT_ARCHITECTURE] = "Architecture",
    [APT_FILENAME] = "Filename", [APT_SIZE] = "Size",           [APT_SHA256] = "SHA256",
    [APT_SOURCE] = "Source",     [APT_ESSENTIAL] = "Essential", [APT_PRIORITY] = "Priority",
    [APT_DEPENDS] = "Depends",   [APT_PROVIDES] = "Provides",   [APT_PRE_DEPENDS] = "Pre-Depends",
    [APT_BREAKS] = "Breaks",     [APT_CONFLICTS] = "Conflicts",
};

static void compact_stanza(struct bytes *text, struct buf *out)
{
    struct bytes values[APT_FIELD_COUNT] = {};
    struct control_field field;
    while (control_next(text, &field))
        for (int i = 0; i < APT_FIELD_COUNT; i++)
            if ((field.name.data[0] | ' ') == (field_names[i][0] | ' ') && control_is(&field, field_names[i]))
                values[i] = field.value;
    for (int i = 0; i <= APT_SHA256; i++)
        if (!values[i].len)
            return;
    for (int i = 0; i < APT_FIELD_COUNT; i++)
        pack_bytes(out, values[i]);
}

/* The length of the whole stanzas at the front of `text`, none of which ends before `from`. */
static size_t whole_stanzas(const struct buf *text, size_t from)
{
    for (size_t end = text->len; end >= MAX(from, 2); end--)
        if (text->data[end - 1] == '\n' && text->data[end - 2] == '\n')
            return end;
    return 0;
}

bool apt_index_compact(struct reader *text, struct buf *out, struct error *err)
{
    scoped_buf struct buf pending = {};
    struct bytes chunk;
    for (uint64_t total = 0; reader_take(text, MIB, &chunk, err); total += chunk.len) {
        if (pending.len > STANZA_SIZE_LIMIT || total > TEXT_SIZE_LIMIT)
            return error_set(err, ERROR_INTEGRITY, "the index is over 1 GiB, or has a stanza over 16 MiB");
        if (chunk.len)
            buf_add(&pending, chunk.data, chunk.len);
        size_t whole = chunk.len ? whole_stanzas(&pending, pending.len - chunk.len) : pending.len;
        for (struct bytes rest = {(const uint8_t *)pending.data, whole}; rest.len;)
            compact_stanza(&rest, out);
        if (!chunk.len)
            return true;
        pending.len -= whole;
        memmove(pending.data, pending.data + whole, pending.len);
    }
    return false;
}

bool apt_index_next(struct bytes *compact, struct apt_record *out)
{
    struct unpack in = {*compact};
    for (int i = 0; i < APT_FIELD_COUNT; i++)
        out->fields[i] = unpack_text(&in);
    *compact = in.rest;
    return !in.broken;
}

bool apt_indexes_list(struct context *ctx, struct fetcher *fetcher, const struct apt_suite *suite,
                      const struct strv *components, const char *arch, struct apt_indexes *out,
                      struct error *err)
{
    static const char *const endings[] = {".xz", ".gz", ""};
    struct apt_index index = {suite->source};
    if (!apt_release_load(ctx, fetcher, suite, &index.release, err))
        return false;
    vec_each(component, components) {
        for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
            index.path = arena_printf(ctx->arena, "%s/binary-%s/Packages%s", *component, arch, endings[i]);
            if (apt_release_find(&index.release, index.path, &index.file)) {
                vec_push(ctx->arena, out, index);
                break;
            }
        }
    }
    return true;
}

static struct sha256 compact_key(struct arena *arena, const struct apt_index *index)
{
    return sha256_of(text_bytes(arena_printf(arena, "index " CUDABOX_VERSION " %s", index->file.sha256.hex)));
}

struct parsing {
    struct context *ctx;
    struct apt_index *index;
};

static void release_buf(void *buf)
{
    buf_release(buf);
}

static bool parse_download(struct download *download, struct error *err)
{
    const struct parsing *parsing = download->owner;
    struct arena *arena = parsing->ctx->arena;
    scoped_fd int fd = -1;
    if (!file_open(download->file, &fd, err))
        return false;
    scoped_reader struct reader *file = reader_from_file(fd, 0, TO_THE_END);
    scoped_reader struct reader *text = codec_decoder(file);
    struct buf *compact = arena_make(arena, struct buf);
    arena_defer(arena, release_buf, compact);
    buf_add_text(compact, "");
    if (!apt_index_compact(text, compact, err))
        return error_context(err, "reading `%s` from source `%s`", download->path, download->source);

    struct sha256 key = compact_key(arena, parsing->index);
    parsing->index->compact = buf_bytes(compact);
    return cache_put(parsing->ctx->cache, "apt", &key, parsing->index->compact, err);
}

static bool fetch_missing(struct context *ctx, struct fetcher *fetcher, struct apt_indexes *indexes,
                          bool by_hash, struct error *err)
{
    struct arena *arena = ctx->arena;
    VEC(struct download) downloads = {};
    vec_each(index, indexes) {
        if (index->compact.data)
            continue;
        const char *path = path_join(arena, index->release.folder, index->path);
        if (by_hash && index->release.by_hash)
            path =
                arena_printf(arena, "%s/by-hash/SHA256/%s", path_parent(arena, path), index->file.sha256.hex);
        struct parsing *parsing = arena_make(arena, struct parsing);
        *parsing = (struct parsing){ctx, index};
        vec_push(
            arena, &downloads,
            (struct download){index->release.source, path, index->file.sha256, index->file.size, parsing});
    }
    return !downloads.len || fetch_all(fetcher, downloads.items, downloads.len, parse_download, err);
}

bool apt_indexes_load(struct context *ctx, struct fetcher *fetcher, struct apt_indexes *indexes,
                      struct error *err)
{
    vec_each(index, indexes) {
        struct sha256 key = compact_key(ctx->arena, index);
        if (!cache_get(ctx->cache, "apt", &key, &index->compact))
            index->compact = (struct bytes){};
    }
    /* A name by hash cannot race with the mirror's update, but some mirrors leave those names out. */
    if (fetch_missing(ctx, fetcher, indexes, true, err) ||
        (error_catch(err, ERROR_INTEGRITY) && fetch_missing(ctx, fetcher, indexes, false, err)))
        return true;
    return err->kind == ERROR_INTEGRITY &&
           error_hint(
               err, "the mirror may be in the middle of an update: run `cudabox lock RECIPE --update` later");
}
