#include "piece/piece.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "format/elf.h"
#include "piece/index.h"
#include "piece/store.h"

/* Raise it with any change to what converters write or to the index, so that no cache serves the old bytes.
 */
#define PIECE_FORMAT 1

struct sha256 piece_key(enum codec codec, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    scoped_free char *subject = memory_vprintf(format, args);
    va_end(args);
    scoped_buf struct buf key = {};
    buf_printf(&key, "%s %d %d\n%s\n%s", CUDABOX_VERSION, PIECE_FORMAT, ELF_FACTS_VERSION,
               codec_signature(codec), subject);
    return sha256_of(buf_bytes(&key));
}

void piece_describe(const struct piece *piece, struct buf *out)
{
    buf_printf(out, "%s %d", piece->diff_id.hex, piece->is_layer);
    vec_each(entry, &piece->entries)
        if (entry->header.type == TAR_DIRECTORY)
            tar_header_encode(out, &entry->header);
}

const struct piece *piece_load(struct context *ctx, const struct sha256 *key)
{
    struct piece *piece = index_load(ctx, key);
    if (piece && piece->codec == CODEC_LOOSE) {
        piece->blob = store_path(ctx->cache, piece);
        return store_is_intact(ctx->cache, piece) ? piece : nullptr;
    }
    return piece && cache_verify(ctx->cache, piece->blob, &piece->digest) ? piece : nullptr;
}

struct cursor {
    const struct piece *piece;
    int fd;
    struct reader *packed, *decoded;
    struct tar_reader *tar;
};

static void close_cursor(void *argument)
{
    struct cursor *cursor = argument;
    reader_release(&cursor->decoded);
    reader_release(&cursor->packed);
    fd_release(&cursor->fd);
}

static struct cursor *open_cursor(struct arena *arena, const struct piece *piece, struct error *err)
{
    struct cursor *cursor = arena_make(arena, struct cursor);
    if (!file_open(piece->blob, &cursor->fd, err))
        return nullptr;
    cursor->piece = piece;
    cursor->packed = reader_from_file(cursor->fd, piece->body_offset, piece->body_size);
    cursor->decoded = codec_decoder(cursor->packed);
    arena_defer(arena, close_cursor, cursor);
    cursor->tar = tar_reader_new(arena, cursor->decoded, 0);
    return cursor;
}

/* Moves to the next entry of the body, which must be `expected`. */
static bool advance(struct cursor *cursor, const struct piece_entry *expected, struct error *err)
{
    const struct tar_entry *found;
    do {
        if (!tar_next(cursor->tar, &found, err))
            return error_context(err, "reading `%s`", cursor->piece->blob);
    } while (found && !index_wants(found->type));
    if (found && found->size == expected->header.size && text_equal(found->path, expected->header.path))
        return true;
    return error_set(err, ERROR_INTEGRITY, "`%s` has changed since it was verified", cursor->piece->blob);
}

bool piece_read(const struct piece *piece,
                bool (*visit)(void *state, const struct piece_entry *entry, struct reader *data,
                              struct error *err),
                void *state, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct cursor *cursor = open_cursor(arena, piece, err);
    if (!cursor)
        return false;
    vec_each(entry, &piece->entries)
        if (index_wants(entry->header.type) &&
            (!advance(cursor, entry, err) || !visit(state, entry, tar_data(cursor->tar), err)))
            return false;
    return true;
}

bool piece_read_file(struct arena *arena, const struct piece *piece, const struct piece_entry *entry,
                     struct bytes *out, struct error *err)
{
    entry = &piece->entries.items[entry->original];
    *out = entry->content;
    if (out->data)
        return true;
    if (piece->codec == CODEC_LOOSE) {
        const char *name = store_name(arena, (size_t)(entry - piece->entries.items));
        return file_read(arena, path_join(arena, piece->blob, name), entry->header.size, out, err);
    }

    scoped_arena struct arena *scratch = arena_new();
    struct cursor *cursor = open_cursor(scratch, piece, err);
    if (!cursor)
        return false;
    for (const struct piece_entry *at = piece->entries.items; at <= entry; at++)
        if (index_wants(at->header.type) && !advance(cursor, at, err))
            return false;
    uint8_t *content = arena_alloc(arena, entry->header.size + 1);
    *out = (struct bytes){content, entry->header.size};
    return reader_read(tar_data(cursor->tar), content, entry->header.size, err);
}
