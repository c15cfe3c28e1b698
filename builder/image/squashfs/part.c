#include "image/squashfs/part.h"

#include "base/file.h"
#include "base/pack.h"
#include "base/text.h"
#include "image/squashfs/compressor.h"

#include <stdatomic.h>
#include <string.h>

#define CACHE_SECTION "squashfs"
/* One thread decodes about as fast as this many compress. */
#define MOST_SLOTS 6

struct progress {
    _Atomic uint64_t done;
    uint64_t total;
};

/* A block on its way through the pool. */
struct slot {
    struct task task;
    struct compressor *compressor;
    uint8_t *data;
    size_t len;
    struct bytes stored;
};

struct job {
    struct context *ctx;
    enum codec codec;
    struct part *part;
    struct progress *progress;
    struct sha256 key;

    struct arena *scratch;
    struct new_file file;
    struct slot slots[MOST_SLOTS];
    size_t slot_count, started, ended; /* the last two count blocks */
    struct buf fragment;
};

static void compress_slot(struct task *task)
{
    struct slot *slot = CONTAINER_OF(task, struct slot, task);
    slot->stored = compressor_run(slot->compressor, (struct bytes){slot->data, slot->len});
}

static const struct slot *join_oldest(struct job *job)
{
    struct slot *slot = &job->slots[job->ended++ % job->slot_count];
    pool_join(job->ctx->pool, &slot->task);
    return slot;
}

static bool write_oldest(struct job *job, struct error *err)
{
    const struct slot *slot = join_oldest(job);
    uint32_t size = slot->stored.len;
    vec_push(job->ctx->arena, &job->part->blocks, size == slot->len ? size | SQUASHFS_RAW_BLOCK : size);
    job->part->size += size;
    uint64_t done = atomic_fetch_add(&job->progress->done, slot->len) + slot->len;
    ui_progress(job->ctx->ui, "Squashing", done, job->progress->total);
    return writer_write(job->file.writer, slot->stored.data, size, err);
}

static bool add_block(struct job *job, struct reader *data, size_t len, struct error *err)
{
    if (job->started - job->ended == job->slot_count && !write_oldest(job, err))
        return false;
    struct slot *slot = &job->slots[job->started % job->slot_count];
    if (!slot->compressor)
        *slot = (struct slot){{compress_slot},
                              compressor_new(job->scratch, job->codec),
                              arena_alloc(job->scratch, SQUASHFS_BLOCK)};
    slot->len = len;
    if (!reader_read(data, slot->data, len, err))
        return false;
    job->started++;
    pool_fork(job->ctx->pool, &slot->task);
    return true;
}

static bool end_fragment(struct job *job, struct error *err)
{
    size_t len = job->fragment.len;
    if (!len)
        return true;
    vec_push(job->ctx->arena, &job->part->fragments, job->started);
    scoped_reader struct reader *data = reader_from_bytes(buf_bytes(&job->fragment));
    job->fragment.len = 0;
    return add_block(job, data, len, err);
}

static bool add_file(void *state, const struct piece_entry *entry, struct reader *data, struct error *err)
{
    struct job *job = state;
    struct part *part = job->part;
    size_t index = (size_t)(entry - part->placement->piece->entries.items);
    uint64_t size = part->links.items[index] ? entry->header.size : 0;
    if (size >= SQUASHFS_FRAGMENT) {
        part->firsts.items[index] = job->started;
        for (uint64_t done = 0; done < size; done += SQUASHFS_BLOCK)
            if (!add_block(job, data, MIN(size - done, SQUASHFS_BLOCK), err))
                return false;
    } else if (size) {
        if (job->fragment.len + size > SQUASHFS_FRAGMENT && !end_fragment(job, err))
            return false;
        part->firsts.items[index] = part->fragments.len;
        part->offsets.items[index] = job->fragment.len;
        if (!reader_read(data, buf_reserve(&job->fragment, size), size, err))
            return false;
        job->fragment.len += size;
    }
    return true;
}

static bool write_blocks(struct job *job, struct error *err)
{
    static const uint8_t zeros[SQUASHFS_ALIGNMENT];
    struct part *part = job->part;
    if (!piece_read(part->placement->piece, add_file, job, err) || !end_fragment(job, err))
        return false;
    while (job->ended < job->started)
        if (!write_oldest(job, err))
            return false;
    size_t padding = roundup(part->size, SQUASHFS_ALIGNMENT) - part->size;
    part->size += padding;
    return writer_write(job->file.writer, zeros, padding, err);
}

/* The record's key has the stamp of the blocks' file, so a file that has changed since has no record. */
static struct sha256 record_key(const struct job *job, const char *file)
{
    const char *stamp = file_stamp(job->ctx->arena, file);
    return sha256_of(text_bytes(arena_printf(job->ctx->arena, "%s %s", job->key.hex, stamp ?: "missing")));
}

static void pack_numbers(struct buf *out, const struct numbers *numbers)
{
    pack_number(out, numbers->len);
    vec_each(number, numbers)
        pack_number(out, *number);
}

static struct numbers zeroed_numbers(struct arena *arena, size_t count)
{
    return (struct numbers){arena_array(arena, uint32_t, count + 1), count, count};
}

static struct numbers unpack_numbers(struct arena *arena, struct unpack *in)
{
    struct numbers numbers = zeroed_numbers(arena, unpack_count(in));
    vec_each(number, &numbers)
        *number = unpack_number(in);
    return numbers;
}

static bool store(struct job *job, struct error *err)
{
    const struct part *part = job->part;
    scoped_buf struct buf record = {};
    pack_number(&record, part->size);
    pack_numbers(&record, &part->blocks);
    pack_numbers(&record, &part->fragments);
    pack_numbers(&record, &part->firsts);
    pack_numbers(&record, &part->offsets);
    if (!new_file_commit(&job->file, err))
        return false;
    struct sha256 key = record_key(job, part->path);
    return cache_put(job->ctx->cache, CACHE_SECTION, &key, buf_bytes(&record), err);
}

static bool load(const struct job *job)
{
    struct arena *arena = job->ctx->arena;
    struct part *part = job->part;
    struct sha256 key = record_key(job, part->path);
    struct unpack in = {};
    if (!cache_touch(part->path) || !cache_get(job->ctx->cache, CACHE_SECTION, &key, &in.rest))
        return false;
    part->size = unpack_number(&in);
    part->blocks = unpack_numbers(arena, &in);
    part->fragments = unpack_numbers(arena, &in);
    part->firsts = unpack_numbers(arena, &in);
    part->offsets = unpack_numbers(arena, &in);
    return true;
}

static bool make_part(void *argument, struct error *err)
{
    struct job *job = argument;
    struct part *part = job->part;
    scoped_arena struct arena *scratch = arena_new();
    job->scratch = scratch;
    job->slot_count = MIN(pool_threads(job->ctx->pool) + 1, MOST_SLOTS);
    part->firsts = zeroed_numbers(job->ctx->arena, part->links.len);
    part->offsets = zeroed_numbers(job->ctx->arena, part->links.len);

    bool made = new_file_open(&job->file, part->path, 0666, err) && write_blocks(job, err) && store(job, err);
    while (job->ended < job->started)
        join_oldest(job);
    buf_release(&job->fragment);
    new_file_release(&job->file);
    return made || error_context(err, "compressing %s", part->placement->piece->name);
}

/* Also gives the size of all that is linked. */
static uint64_t count_links(struct arena *arena, struct part *part)
{
    const struct piece_entry *entries = part->placement->piece->entries.items;
    part->links = zeroed_numbers(arena, part->placement->piece->entries.len);
    uint64_t size = 0;
    for (size_t i = 0; i < part->links.len; i++)
        if (placement_has(part->placement, i) && part->links.items[entries[i].original]++ == 0)
            size += entries[entries[i].original].header.size;
    return size;
}

static struct sha256 part_key(const struct part *part, enum codec codec)
{
    const struct piece *piece = part->placement->piece;
    scoped_buf struct buf files = {};
    buf_printf(&files, "%zu", part->links.len);
    for (size_t i = 0; i < part->links.len; i++)
        if (part->links.items[i] && piece->entries.items[i].header.size)
            buf_printf(&files, " %zu", i);
    return piece_key(codec, "squashfs %d %s %s", SQUASHFS_FORMAT, piece->diff_id.hex, files.data);
}

bool parts_make(struct context *ctx, const struct tree *tree, enum codec codec, struct parts *out,
                struct error *err)
{
    struct arena *arena = ctx->arena;
    *out = (struct parts){};
    vec_each(placement, &tree->placements)
        vec_push(arena, out, (struct part){placement});

    struct progress progress = {};
    uint64_t needed = 0;
    VEC(struct job *) jobs = {};
    vec_each(part, out) {
        uint64_t size = count_links(arena, part);
        if (!size)
            continue;
        struct job *job = arena_make(arena, struct job);
        *job = (struct job){ctx, codec, part, &progress, part_key(part, codec)};
        part->path = cache_path(ctx->cache, CACHE_SECTION, job->key.hex);
        if (load(job))
            continue;
        progress.total += size;
        needed += part->placement->piece->blob_size;
        vec_push(arena, &jobs, job);
    }
    if (!cache_check_space(ctx->cache, needed, err))
        return false;
    vec_each(job, &jobs)
        pool_submit(ctx->pool, (*job)->part->placement->piece->unpacked_size, make_part, *job);
    return pool_wait(ctx->pool, err);
}
