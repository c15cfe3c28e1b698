#include "piece/writer.h"

#include "base/memory.h"
#include "base/relay.h"
#include "format/splice.h"
#include "piece/blob.h"
#include "piece/index.h"
#include "piece/store.h"

#include <string.h>

/* Entries flow along two paths, whose relays let other threads take the digests:
 *
 *     tar ─┬─▶ tar_relay ─▶ tar_hash
 *          └─▶ encoder or splice ─▶ blob_relay ─▶ blob_hash ─▶ file */
struct piece_writer {
    struct writer tar;
    struct indexer indexer;
    struct writer *tar_relay, *tar_hash, *encoder, *blob_relay, *blob_hash;
    struct writer *splice; /* stands in for the encoder until the frame ends */
    struct reader *decoded;
    int store; /* a loose piece has only this folder, the indexer and `decoded` */
};

static bool is_loose(const struct piece_writer *writer)
{
    return writer->indexer.piece->codec == CODEC_LOOSE;
}

static bool write_tar(struct writer *tar, struct bytes data, struct error *err)
{
    struct piece_writer *writer = (struct piece_writer *)tar;
    return writer_write(writer->tar_relay, data.data, data.len, err) &&
           writer_write(writer->splice ? writer->splice : writer->encoder, data.data, data.len, err);
}

/* Ends the frame, and brings both digests up to date. */
static bool finish_tar(struct writer *tar, struct error *err)
{
    struct piece_writer *writer = (struct piece_writer *)tar;
    bool ended = writer_finish(writer->splice ? writer->splice : writer->encoder, err);
    writer_release(&writer->splice);
    return ended && writer_finish(writer->tar_relay, err) && writer_finish(writer->blob_relay, err);
}

bool piece_decode(struct piece_writer *writer, struct reader *packed, struct reader **decoded,
                  struct error *err)
{
    struct bytes nothing;
    if (!reader_take(packed, 0, &nothing, err) || (!is_loose(writer) && !finish_tar(&writer->tar, err)))
        return false;
    reader_release(&writer->decoded);
    if (writer->indexer.piece->codec == CODEC_ZSTD && splice_suits(packed->window)) {
        struct zstd_source *source = zstd_source_new(packed);
        writer->splice = splice_encoder(source, writer->blob_relay);
        writer->decoded = &source->reader;
    } else {
        writer->decoded = codec_decoder(packed);
    }
    *decoded = writer->decoded;
    return true;
}

static struct tar_entry generated_entry(const char *path, enum tar_type type, uint32_t mode)
{
    return (struct tar_entry){.path = path, .type = type, .mode = mode, .mtime = TAR_CONSTANT_TIME};
}

bool piece_announce(struct piece_writer *writer, const struct strv *paths, struct error *err)
{
    if (is_loose(writer))
        return true;
    scoped_arena struct arena *arena = arena_new();
    struct map seen = {};
    struct directories parents = {};
    vec_each(path, paths)
        for (const char *slash = *path; (slash = strchr(slash, '/')); slash++)
            if (!map_get_slice(&seen, *path, (size_t)(slash - *path))) {
                const char *parent = arena_copy(arena, *path, (size_t)(slash - *path));
                map_put(arena, &seen, parent, parent);
                vec_push(arena, &parents, generated_entry(parent, TAR_DIRECTORY, 0755));
            }
    directories_sort(&parents);
    if (!blob_write_head(&writer->tar, &parents, err))
        return false;
    writer->indexer.piece->head = sha256_writer_digest(writer->tar_hash);
    writer->indexer.piece->body_offset = sha256_writer_size(writer->blob_hash);
    return true;
}

static bool add_loose(struct piece_writer *writer, const struct tar_entry *entry, struct reader *data,
                      struct error *err)
{
    if (entry->type != TAR_FILE)
        return index_add(&writer->indexer, entry, nullptr, nullptr, err);
    struct tar_entry file = *entry;
    file.mode &= 0555;
    const char *name = store_name(writer->indexer.arena, writer->indexer.piece->entries.len);
    scoped_fd int fd = -1;
    if (!store_create(writer->store, name, &file, &fd, err))
        return false;
    scoped_writer struct writer *content = writer_to_fd(fd, file.path);
    return index_add(&writer->indexer, &file, data, content, err) && store_close(&fd, &file, err);
}

bool piece_add_encoded(struct piece_writer *writer, const struct tar_entry *entry, struct bytes header,
                       struct reader *data, struct error *err)
{
    if (is_loose(writer))
        return add_loose(writer, entry, data, err);
    if (index_wants(entry->type))
        return writer_write(&writer->tar, header.data, header.len, err) &&
               index_add(&writer->indexer, entry, data, &writer->tar, err) &&
               tar_write_padding(&writer->tar, entry->size, err);
    struct tar_entry timeless = *entry;
    timeless.mtime = TAR_CONSTANT_TIME;
    return index_add(&writer->indexer, &timeless, nullptr, nullptr, err);
}

bool piece_add(struct piece_writer *writer, const struct tar_entry *entry, struct reader *data,
               struct error *err)
{
    scoped_buf struct buf header = {};
    tar_header_encode(&header, entry);
    return piece_add_encoded(writer, entry, buf_bytes(&header), data, err);
}

bool piece_add_file(struct piece_writer *writer, const char *path, uint32_t mode, struct bytes content,
                    struct error *err)
{
    struct tar_entry entry = generated_entry(path, TAR_FILE, mode);
    entry.size = content.len;
    scoped_reader struct reader *data = reader_from_bytes(content);
    return piece_add(writer, &entry, data, err);
}

void piece_note(struct piece_writer *writer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    scoped_free char *note = memory_vprintf(format, args);
    va_end(args);
    vec_push(writer->indexer.arena, &writer->indexer.piece->notes, arena_strdup(writer->indexer.arena, note));
}

static bool write_blob(struct piece_writer *writer, const struct piece_order *order, struct error *err)
{
    struct piece *piece = writer->indexer.piece;
    piece->head = sha256_writer_digest(writer->tar_hash);
    if (!order->produce(writer, order->state, err) || !writer_finish(&writer->tar, err))
        return false;
    piece->body_size = sha256_writer_size(writer->blob_hash) - piece->body_offset;
    if (!blob_write_end(&writer->tar, err))
        return false;
    piece->blob_size = sha256_writer_size(writer->blob_hash);
    piece->digest = sha256_writer_digest(writer->blob_hash);
    piece->diff_id = sha256_writer_digest(writer->tar_hash);
    return true;
}

static bool produce(struct context *ctx, const struct piece_order *order, struct piece *piece,
                    struct error *err)
{
    scoped_new_file struct new_file file = {};
    if (!new_file_open(&file, cache_path(ctx->cache, "blobs", order->key.hex), 0444, err))
        return false;
    scoped_writer struct writer *blob_hash = sha256_writer(file.writer);
    scoped_writer struct writer *blob_relay = relay_writer(ctx->pool, blob_hash);
    scoped_writer struct writer *encoder = codec_encoder(order->codec, ctx->pool, blob_relay);
    scoped_writer struct writer *tar_hash = sha256_writer(nullptr);
    scoped_writer struct writer *tar_relay = relay_writer(ctx->pool, tar_hash);
    struct piece_writer writer = {{write_tar, finish_tar},
                                  {ctx->arena, piece, order->packed_size},
                                  tar_relay,
                                  tar_hash,
                                  encoder,
                                  blob_relay,
                                  blob_hash};
    bool written = write_blob(&writer, order, err);
    writer_release(&writer.splice);
    reader_release(&writer.decoded);
    return written && blob_commit(ctx, &file, piece, err);
}

static bool produce_loose(struct context *ctx, const struct piece_order *order, struct piece *piece,
                          struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    const char *scratch;
    scoped_fd int store = -1;
    if (!cache_scratch(ctx->cache, arena, &scratch, err) || !folder_open(scratch, &store, err))
        return false;
    piece->digest = piece->diff_id = piece->head = order->key;
    piece->blob = store_path(ctx->cache, piece);
    struct piece_writer writer = {.indexer = {ctx->arena, piece, order->packed_size}, .store = store};
    bool written = order->produce(&writer, order->state, err);
    reader_release(&writer.decoded);
    return written && store_publish(ctx->cache, piece, scratch, err) && index_store(ctx, piece, err);
}

bool piece_make(struct context *ctx, const struct piece_order *order, const struct piece **out,
                struct error *err)
{
    *out = piece_load(ctx, &order->key);
    if (*out)
        return true;
    struct piece *piece = arena_make(ctx->arena, struct piece);
    piece->key = order->key;
    piece->name = arena_strdup(ctx->arena, order->name);
    piece->codec = order->codec;
    piece->is_layer = order->is_layer;
    *out = piece;
    return order->codec == CODEC_LOOSE ? produce_loose(ctx, order, piece, err)
                                       : produce(ctx, order, piece, err);
}
