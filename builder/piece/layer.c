#include "piece/layer.h"

#include "base/limits.h"
#include "base/pack.h"
#include "base/text.h"
#include "piece/index.h"
#include "piece/writer.h"

struct tar_entry layer_directory(const struct node *node)
{
    struct tar_entry header = node->entry->header;
    header.path = node->path;
    return header;
}

static bool add_to_piece(void *writer, const struct tar_entry *entry, struct reader *data, struct error *err)
{
    return piece_add(writer, entry, data, err);
}

static bool write_placement(struct piece_writer *writer, void *state, struct error *err)
{
    const struct placement *placement = state;
    scoped_arena struct arena *arena = arena_new();
    struct strv paths = {};
    for (size_t i = 0; i < placement->piece->entries.len; i++) {
        const struct node *node = placement->nodes[i];
        if (placement->piece->entries.items[i].header.type != TAR_DIRECTORY) {
            if (placement_has(placement, i))
                strv_add(arena, &paths, node->path);
        } else if (node && *node->path) {
            strv_add(arena, &paths, arena_printf(arena, "%s/", node->path));
        }
    }
    return piece_announce(writer, &paths, err) && placement_read(placement, add_to_piece, writer, err);
}

struct pruning {
    struct context *ctx;
    const struct placement *placement;
    enum codec codec;
    const struct piece *pruned;
};

static bool prune(void *argument, struct error *err)
{
    struct pruning *job = argument;
    const struct placement *placement = job->placement;
    const struct piece *piece = placement->piece;
    scoped_buf struct buf changes = {};
    for (size_t i = 0; i < piece->entries.len; i++) {
        const struct tar_entry *header = &piece->entries.items[i].header;
        const char *path = placement_has(placement, i) ? placement->nodes[i]->path : nullptr;
        if (header->type != TAR_DIRECTORY && !text_equal(path, header->path)) {
            pack_number(&changes, i);
            pack_text(&changes, path);
        }
    }
    job->pruned = piece;
    if (!changes.len && !piece->is_foreign && piece->codec == job->codec)
        return true;

    struct sha256 changed = sha256_of(buf_bytes(&changes));
    /* Two versions of a package can have the same bytes, and the name goes into the image's history. */
    struct piece_order order = {
        .key = piece_key(job->codec, "pruned %s %s %s", piece->digest.hex, changed.hex, piece->name),
        .name = piece->name,
        .codec = job->codec,
        .produce = write_placement,
        .state = (void *)placement};
    return piece_make(job->ctx, &order, &job->pruned, err);
}

bool layer_prune(struct context *ctx, const struct tree *tree, size_t first, enum codec codec,
                 struct pieces *out, struct error *err)
{
    size_t count = tree->placements.len - first;
    struct pruning *jobs = arena_array(ctx->arena, struct pruning, count);
    for (size_t i = 0; i < count; i++) {
        jobs[i] = (struct pruning){ctx, &tree->placements.items[first + i], codec};
        pool_submit(ctx->pool, jobs[i].placement->piece->blob_size, prune, &jobs[i]);
    }
    if (!pool_wait(ctx->pool, err))
        return false;
    *out = (struct pieces){};
    for (size_t i = 0; i < count; i++)
        vec_push(ctx->arena, out, jobs[i].pruned);
    return true;
}

static struct sha256 layer_key(const struct sha256 *digest)
{
    return piece_key(CODEC_NONE, "layer %s", digest->hex);
}

static void list_entries(struct arena *arena, struct piece *layer, const struct directories *directories,
                         const struct pieces *pieces)
{
    size_t most = directories->len;
    vec_each(piece, pieces)
        most += (*piece)->entries.len;
    struct piece_entry *entries = arena_array(arena, struct piece_entry, most);
    size_t count = 0;
    for (; count < directories->len; count++)
        entries[count] = (struct piece_entry){.header = directories->items[count], .original = count};

    vec_each(piece, pieces) {
        scoped_arena struct arena *scratch = arena_new();
        size_t *moved_to = arena_array(scratch, size_t, (*piece)->entries.len);
        vec_each(entry, &(*piece)->entries)
            if (entry->header.type != TAR_DIRECTORY) {
                moved_to[entry - (*piece)->entries.items] = count;
                entries[count] = *entry;
                entries[count++].original = moved_to[entry->original];
            }
        layer->unpacked_size += (*piece)->unpacked_size;
    }
    layer->entries.items = entries;
    layer->entries.len = count;
}

/* A reader that lets a writer see all that passes. */
struct tap {
    struct reader reader;
    struct reader *source;
    struct writer *listener;
};

static bool fill_tap(struct reader *reader, struct error *err)
{
    struct tap *self = (struct tap *)reader;
    return reader_take(self->source, TO_THE_END, &reader->window, err) &&
           writer_write(self->listener, reader->window.data, reader->window.len, err);
}

static bool index_tar(struct indexer *indexer, struct reader *source, struct error *err)
{
    scoped_arena struct arena *scratch = arena_new();
    struct tar_reader *tar = tar_reader_new(scratch, source, indexer->packed_size);
    for (const struct tar_entry *entry; tar_next(tar, &entry, err);) {
        if (!entry) {
            scoped_buf struct buf padding = {};
            return reader_read_all(source, LIMIT_TAR_PADDING, &padding, err) ||
                   error_context(err, "reading what follows its last file");
        }
        if (!index_add(indexer, entry, tar_data(tar), nullptr, err))
            return false;
    }
    return false;
}

/* Decodes a layer to take its two digests, and with an indexer to list its entries too. */
static bool measure(int fd, struct piece *layer, struct indexer *indexer, struct error *err)
{
    scoped_writer struct writer *blob_hasher = sha256_writer(nullptr);
    scoped_writer struct writer *tar_hasher = sha256_writer(nullptr);
    scoped_reader struct reader *file = reader_from_file(fd, 0, TO_THE_END);
    struct tap blob = {{.fill = fill_tap}, file, blob_hasher};
    scoped_reader struct reader *decoder = codec_decoder(&blob.reader);
    struct tap tar = {{.fill = fill_tap}, decoder, tar_hasher};
    if ((indexer && !index_tar(indexer, &tar.reader, err)) ||
        !reader_copy(&tar.reader, TO_THE_END, nullptr, err) ||
        !reader_copy(&blob.reader, TO_THE_END, nullptr, err))
        return false;
    layer->digest = sha256_writer_digest(blob_hasher);
    layer->diff_id = sha256_writer_digest(tar_hasher);
    return true;
}

/* The index is stored under the layer's digest, where layer_open finds it; `key` only points there. */
static const struct piece *load_joined(struct context *ctx, const struct sha256 *key)
{
    struct bytes record;
    struct sha256 digest;
    if (!cache_get(ctx->cache, "layers", key, &record) ||
        !sha256_parse(arena_copy(ctx->arena, record.data, record.len), &digest))
        return nullptr;
    struct sha256 index_key = layer_key(&digest);
    const struct piece *layer = piece_load(ctx, &index_key);
    return layer && !layer->is_foreign ? layer : nullptr;
}

static bool write_joined(struct context *ctx, struct piece *layer, const struct directories *directories,
                         const struct pieces *pieces, struct error *err)
{
    scoped_new_file struct new_file file = {};
    if (!new_file_open(&file, cache_path(ctx->cache, "blobs", "layer"), 0444, err) ||
        !blob_concatenate(ctx, &file, layer->codec, directories, pieces, layer, err) ||
        !measure(file.fd, layer, nullptr, err))
        return false;
    layer->key = layer_key(&layer->digest);
    return blob_commit(ctx, &file, layer, err);
}

bool layer_join(struct context *ctx, const char *name, enum codec codec,
                const struct directories *directories, const struct pieces *pieces, const struct piece **out,
                struct error *err)
{
    struct sha256 head = directories_digest(directories);
    scoped_buf struct buf parts = {};
    buf_add_text(&parts, head.hex);
    vec_each(piece, pieces)
        buf_add_text(&parts, (*piece)->digest.hex);
    struct sha256 key = piece_key(codec, "joined %s", parts.data);
    *out = load_joined(ctx, &key);
    if (*out)
        return true;

    struct piece *layer = arena_make(ctx->arena, struct piece);
    bool is_finished = pieces->len == 1 && sha256_equal(&pieces->items[0]->head, &head);
    *layer = is_finished ? *pieces->items[0] : (struct piece){.codec = codec, .head = head};
    layer->name = name;
    layer->is_layer = true;
    layer->unpacked_size = 0;
    layer->key = layer_key(&layer->digest);
    list_entries(ctx->arena, layer, directories, pieces);
    *out = layer;
    return (is_finished ? index_store(ctx, layer, err)
                        : write_joined(ctx, layer, directories, pieces, err)) &&
           cache_put(ctx->cache, "layers", &key, text_bytes(layer->digest.hex), err);
}

static bool not_as_promised(const struct piece *known, struct error *err)
{
    error_set(err, ERROR_INTEGRITY, "the layer `%s` does not have the digest that its image gives",
              known->blob);
    return error_hint(err, "the image is damaged: build or copy it again");
}

bool layer_open(struct context *ctx, const struct piece *known, const struct piece **out, struct error *err)
{
    struct sha256 key = layer_key(&known->digest);
    struct piece *layer = index_load(ctx, &key);
    if (layer) {
        layer->blob = known->blob;
        *out = layer;
        return (sha256_equal(&layer->diff_id, &known->diff_id) &&
                cache_verify(ctx->cache, known->blob, &known->digest)) ||
               not_as_promised(known, err);
    }

    layer = arena_make(ctx->arena, struct piece);
    *layer = *known;
    layer->key = key;
    layer->body_size = layer->blob_size;
    layer->is_layer = layer->is_foreign = true;
    *out = layer;
    scoped_fd int fd = -1;
    if (!file_open(known->blob, &fd, err) ||
        !measure(fd, layer, &(struct indexer){ctx->arena, layer, known->blob_size}, err))
        return error_context(err, "reading the layer sha256:%s", known->digest.hex);
    if (!sha256_equal(&layer->digest, &known->digest) || !sha256_equal(&layer->diff_id, &known->diff_id))
        return not_as_promised(known, err);
    return cache_vouch(ctx->cache, known->blob, &known->digest, err) && index_store(ctx, layer, err);
}
