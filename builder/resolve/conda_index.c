/* The compact file, in pack.h's encoding:
 *
 *   records and shared strings, as they were met; a record starts with the offset of the last one of its name
 *   for each name, sorted: two uint64_t, the offsets of the name and of its last record
 *   a uint64_t, the number of names
 *
 * It is written in one pass, with only the distinct strings in memory. Offset 0 stands for none. */
#include "resolve/conda_index.h"

#include "base/file.h"
#include "base/map.h"
#include "base/pack.h"
#include "base/text.h"
#include "format/codec.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define MAGIC "cudabox conda index 1\n"

struct name_row {
    uint64_t name, last_record;
};

struct compactor {
    struct arena *arena;
    struct writer *file;
    uint64_t written;
    struct buf pending, record;
    struct map strings; /* text → uint64_t, its offset */
    struct map names;   /* name → struct name_row */
};

static uint64_t next_offset(const struct compactor *compactor)
{
    return compactor->written + compactor->pending.len;
}

static bool flush(struct compactor *compactor, struct error *err)
{
    size_t len = compactor->pending.len;
    compactor->written += len;
    compactor->pending.len = 0;
    return writer_write(compactor->file, compactor->pending.data, len, err);
}

static uint64_t share(struct compactor *compactor, const char *text)
{
    if (!text)
        return 0;
    uint64_t *offset = map_get(&compactor->strings, text);
    if (!offset) {
        size_t size = strlen(text) + 1;
        offset = arena_alloc(compactor->arena, sizeof *offset + size); /* with the key, for the CPU's cache */
        *offset = next_offset(compactor);
        map_put(compactor->arena, &compactor->strings, memcpy(offset + 1, text, size), offset);
        pack_text(&compactor->pending, text);
    }
    return *offset;
}

static void pack_list(struct compactor *compactor, const struct strv *list)
{
    pack_number(&compactor->record, list->len);
    vec_each(item, list)
        pack_number(&compactor->record, share(compactor, *item));
}

static bool add_record(void *state, const struct conda_record *record, struct error *err)
{
    struct compactor *compactor = state;
    struct name_row *row = map_get(&compactor->names, record->name);
    if (!row) {
        row = arena_make(compactor->arena, struct name_row);
        row->name = share(compactor, record->name);
        map_put(compactor->arena, &compactor->names, arena_strdup(compactor->arena, record->name), row);
    }
    struct buf *out = &compactor->record;
    out->len = 0;
    pack_number(out, row->last_record);
    pack_number(out, share(compactor, record->version));
    pack_number(out, share(compactor, record->track_features));
    pack_text(out, record->build);
    pack_text(out, record->file);
    pack_text(out, record->sha256);
    pack_text(out, record->md5);
    pack_number(out, record->build_number);
    pack_number(out, record->size);
    pack_number(out, record->timestamp);
    pack_list(compactor, &record->depends);
    pack_list(compactor, &record->constrains);
    pack_list(compactor, &record->others);
    row->last_record = next_offset(compactor);
    buf_add(&compactor->pending, out->data, out->len);
    return compactor->pending.len < 256 * KIB || flush(compactor, err);
}

static bool add_names(struct compactor *compactor, struct error *err)
{
    struct strv names = map_sorted_keys(compactor->arena, &compactor->names);
    vec_each(name, &names)
        buf_add(&compactor->pending, map_get(&compactor->names, *name), sizeof(struct name_row));
    buf_add(&compactor->pending, &(uint64_t){names.len}, sizeof(uint64_t));
    return flush(compactor, err);
}

static bool compact(void *argument, struct error *err)
{
    const struct conda_index *index = argument;
    scoped_fd int fd = -1;
    scoped_new_file struct new_file file = {};
    if (!file_open(index->repodata, &fd, err) || !new_file_open(&file, index->compact, 0644, err))
        return false;
    scoped_arena struct arena *arena = arena_new();
    scoped_reader struct reader *packed = reader_from_file(fd, 0, TO_THE_END);
    scoped_reader struct reader *text = codec_decoder(packed);
    struct compactor compactor = {.arena = arena, .file = file.writer};
    buf_add_text(&compactor.pending, MAGIC);
    bool done = repodata_read(text, add_record, &compactor, err) && add_names(&compactor, err) &&
                new_file_commit(&file, err);
    buf_release(&compactor.pending);
    buf_release(&compactor.record);
    return done || error_context(err, "reading the %s index of `%s`", index->subdir, index->source);
}

/* The table of names, or nothing if the file is damaged. */
static struct bytes name_table(struct bytes data)
{
    uint64_t count = 0;
    if (data.len < sizeof count + strlen(MAGIC) || memcmp(data.data, MAGIC, strlen(MAGIC)) != 0)
        return (struct bytes){};
    size_t end = data.len - sizeof count;
    memcpy(&count, data.data + end, sizeof count);
    if (count > end / sizeof(struct name_row))
        return (struct bytes){};
    return (struct bytes){data.data + end - count * sizeof(struct name_row), count * sizeof(struct name_row)};
}

static void unmap(void *mapping)
{
    const struct bytes *data = mapping;
    munmap((void *)data->data, data->len);
}

static bool map_compact(struct arena *arena, struct conda_index *index, struct error *err)
{
    scoped_fd int fd = -1;
    struct stat status;
    if (!file_open(index->compact, &fd, err))
        return false;
    void *data =
        fstat(fd, &status) ? MAP_FAILED : mmap(nullptr, (size_t)status.st_size, PROT_READ, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        return error_errno(err, errno, "cannot map `%s`", index->compact);
    index->data = (struct bytes){data, (size_t)status.st_size};
    arena_defer(arena, unmap, arena_copy(arena, &index->data, sizeof index->data));
    return true;
}

static bool start_opening(struct context *ctx, struct fetcher *fetcher, struct conda_index *index,
                          unsigned max_age, struct error *err)
{
    static const char *const names[] = {"repodata.json.zst", "repodata.json"};
    struct index_file found = {};
    for (size_t i = 0; i < ARRAY_LEN(names) && !index->repodata; i++) {
        const char *path = arena_printf(ctx->arena, "%s/%s", index->subdir, names[i]);
        if (fetch_index(fetcher, index->source, path, max_age, &found, err))
            index->repodata = found.file;
        else if (!error_catch(err, ERROR_NOT_FOUND))
            return false;
    }
    if (!index->repodata)
        return true;
    struct sha256 key = sha256_of(text_bytes(arena_printf(ctx->arena, MAGIC "%s", found.version.hex)));
    index->compact = cache_path(ctx->cache, "indexes", key.hex);
    scoped_error struct error unusable = {};
    if (!cache_touch(index->compact) || !map_compact(ctx->arena, index, &unusable) ||
        !name_table(index->data).data) {
        index->data = (struct bytes){};
        pool_submit(ctx->pool, 0, compact, index);
    }
    return true;
}

bool conda_indexes_open(struct context *ctx, struct fetcher *fetcher, struct conda_index *indexes,
                        size_t count, unsigned max_age, struct error *err)
{
    scoped_error struct error failure = {};
    bool started = cache_hold(ctx->cache, &failure);
    for (size_t i = 0; i < count && started; i++)
        started = start_opening(ctx, fetcher, &indexes[i], max_age, &failure);
    if (!pool_wait(ctx->pool, err))
        return false;
    if (!started)
        return error_move(err, &failure);
    for (size_t i = 0; i < count; i++)
        if (indexes[i].compact && !indexes[i].data.data && !map_compact(ctx->arena, &indexes[i], err))
            return false;
    return true;
}

static struct unpack unpack_at(const struct conda_index *index, uint64_t offset)
{
    offset = MIN(offset, index->data.len);
    return (struct unpack){{index->data.data + offset, index->data.len - offset}};
}

static const char *shared_text(const struct conda_index *index, uint64_t offset)
{
    struct unpack in = unpack_at(index, offset);
    return offset ? unpack_text(&in) : nullptr;
}

static struct strv unpack_list(struct arena *arena, const struct conda_index *index, struct unpack *in)
{
    size_t count = unpack_count(in);
    struct strv list = {arena_array(arena, const char *, count + 1), count, count + 1};
    for (size_t i = 0; i < count; i++) {
        list.items[i] = shared_text(index, unpack_number(in));
        in->broken |= !list.items[i];
    }
    return list;
}

/* Returns the offset of the record before it. */
static uint64_t unpack_record(struct arena *arena, const struct conda_index *index, const char *name,
                              uint64_t offset, struct conda_records *out)
{
    struct unpack in = unpack_at(index, offset);
    struct conda_record record = {.name = name, .subdir = index->subdir};
    uint64_t previous = unpack_number(&in);
    record.version = shared_text(index, unpack_number(&in));
    record.track_features = shared_text(index, unpack_number(&in));
    record.build = unpack_text(&in);
    record.file = unpack_text(&in);
    record.sha256 = unpack_text(&in);
    record.md5 = unpack_text(&in);
    record.build_number = unpack_number(&in);
    record.size = unpack_number(&in);
    record.timestamp = unpack_number(&in);
    record.depends = unpack_list(arena, index, &in);
    record.constrains = unpack_list(arena, index, &in);
    record.others = unpack_list(arena, index, &in);
    if (in.broken || !record.version || !record.build || !record.file || previous >= offset)
        return 0;
    vec_push(arena, out, record);
    return previous;
}

static const char *name_at(const struct conda_index *index, struct bytes table, size_t place,
                           uint64_t *last_record)
{
    struct name_row row;
    memcpy(&row, table.data + place * sizeof row, sizeof row);
    *last_record = row.last_record;
    const char *name = shared_text(index, row.name);
    return name ? name : "";
}

void conda_index_find(struct arena *arena, const struct conda_index *index, const char *name,
                      struct conda_records *out)
{
    struct bytes table = name_table(index->data);
    for (size_t low = 0, high = table.len / sizeof(struct name_row); low < high;) {
        size_t middle = low + (high - low) / 2;
        uint64_t offset = 0;
        const char *found = name_at(index, table, middle, &offset);
        int order = strcmp(name, found);
        if (order == 0) {
            while (offset)
                offset = unpack_record(arena, index, found, offset, out);
            return;
        }
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
}

void conda_index_names(struct arena *arena, const struct conda_index *index, struct strv *out)
{
    struct bytes table = name_table(index->data);
    uint64_t offset = 0;
    for (size_t i = 0; i < table.len / sizeof(struct name_row); i++)
        vec_push(arena, out, name_at(index, table, i, &offset));
}
