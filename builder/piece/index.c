#include "piece/index.h"

#include "base/limits.h"
#include "base/pack.h"
#include "base/path.h"
#include "base/text.h"
#include "format/elf.h"

#include <elf.h>
#include <string.h>

#define LARGEST_KEPT_FILE (512 * KIB)

/* Files that assembly, the audit or `show` read: having them in the index saves decoding the piece. */
static const char *const kept_files[] = {
    "etc/*",
    "opt/conda/etc/conda/*",
    "opt/conda/lib/*/torch/utils/cpp_extension.py",
    "usr/lib/os-release",
    "usr/share/base-files/*",
    "usr/share/base-passwd/*",
    "usr/share/ca-certificates/*",
    "usr/share/cudabox/*",
    "usr/share/libc-bin/*",
    "var/lib/dpkg/*",
    nullptr,
};

bool index_wants(enum tar_type type)
{
    return type == TAR_FILE || type == TAR_HARDLINK || type == TAR_SYMLINK;
}

static bool has_long_name(const char *path)
{
    for (size_t len; *path; path += len + (path[len] == '/'))
        if ((len = strcspn(path, "/")) > LIMIT_NAME_LENGTH)
            return true;
    return false;
}

static bool check_limits(const struct indexer *indexer, const struct tar_entry *entry, struct error *err)
{
    if (strlen(entry->path) > LIMIT_PATH_LENGTH || has_long_name(entry->path))
        return error_set(err, ERROR_INTEGRITY, "the path `%.100s...` is too long for a file system",
                         entry->path);
    if (!indexer->piece->is_layer && (text_starts_with(entry->path, ".wh.") || strstr(entry->path, "/.wh.")))
        return error_set(err, ERROR_INTEGRITY, "`%s` cannot be in an image, where .wh. marks a deletion",
                         entry->path);
    return limits_check_archive(indexer->piece->entries.len + 1, indexer->piece->unpacked_size + entry->size,
                                indexer->packed_size, err);
}

static bool find_original(const struct indexer *indexer, struct piece_entry *link, struct error *err)
{
    size_t position = (size_t)map_get(&indexer->positions, link->header.link);
    const struct piece_entry *entries = indexer->piece->entries.items;
    if (!position || entries[position - 1].header.type == TAR_DIRECTORY)
        return error_set(err, ERROR_INTEGRITY,
                         "`%s` is a hard link to `%s`, which is no earlier file of the archive",
                         link->header.path, link->header.link);
    link->original = entries[position - 1].original;
    return true;
}

static bool scan_content(struct arena *arena, struct piece_entry *entry, struct reader *data,
                         struct writer *out, struct error *err)
{
    uint64_t size = entry->header.size;
    uint8_t magic[SELFMAG] = {};
    struct bytes part = {magic, MIN(size, SELFMAG)};
    if (!reader_read(data, magic, part.len, err))
        return false;

    bool keep = size <= LARGEST_KEPT_FILE && text_matches_any(entry->header.path, kept_files);
    scoped_buf struct buf content = {};
    scoped_writer struct writer *scanner = memcmp(magic, ELFMAG, SELFMAG) == 0 ? elf_scanner(size) : nullptr;
    for (uint64_t left = size; left;) {
        if (!part.len)
            return error_set(err, ERROR_INTEGRITY, "`%s` ends too early", entry->header.path);
        if (keep)
            buf_add(&content, part.data, part.len);
        if ((scanner && !scanner->write(scanner, part, err)) || (out && !out->write(out, part, err)))
            return false;
        left -= part.len;
        if (left && !reader_take(data, left, &part, err))
            return false;
    }
    if (keep)
        entry->content = buf_to_bytes(&content, arena);
    if (scanner)
        entry->facts = elf_scanner_facts(scanner, arena);
    return true;
}

bool index_add(struct indexer *indexer, const struct tar_entry *entry, struct reader *data,
               struct writer *out, struct error *err)
{
    struct arena *arena = indexer->arena;
    struct piece *piece = indexer->piece;
    if (!index_wants(entry->type) && entry->type != TAR_DIRECTORY) {
        vec_push(arena, &piece->notes,
                 arena_printf(arena, "/%s is a device or a FIFO, and was left out", entry->path));
        return true;
    }
    struct piece_entry listed = {.header = *entry, .original = piece->entries.len};
    listed.header.path = arena_strdup(arena, entry->path);
    listed.header.link = arena_strdup(arena, entry->link);
    if (entry->xattrs.len)
        listed.header.xattrs.data = (const uint8_t *)arena_copy(arena, entry->xattrs.data, entry->xattrs.len);
    if (!check_limits(indexer, entry, err) ||
        (entry->type == TAR_HARDLINK && !find_original(indexer, &listed, err)) ||
        (entry->type == TAR_FILE && !scan_content(arena, &listed, data, out, err)))
        return false;
    vec_push(arena, &piece->entries, listed);
    piece->unpacked_size += entry->size;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds numbers here
    map_put(arena, &indexer->positions, listed.header.path, (void *)piece->entries.len);
    return true;
}

static void pack_entry(struct buf *out, const struct piece_entry *entry)
{
    const struct tar_entry *header = &entry->header;
    const uint64_t numbers[] = {header->type,   header->mode, header->uid,
                                header->gid,    header->size, (uint64_t)header->mtime,
                                entry->original};
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        pack_number(out, numbers[i]);
    pack_text(out, header->path);
    pack_text(out, header->link);
    pack_bytes(out, header->xattrs);
    pack_bytes(out, entry->facts);
    pack_bytes(out, entry->content);
}

static void unpack_entry(struct unpack *in, struct piece_entry *entry)
{
    struct tar_entry *header = &entry->header;
    header->type = (enum tar_type)unpack_number(in);
    header->mode = (uint32_t)unpack_number(in);
    header->uid = (uint32_t)unpack_number(in);
    header->gid = (uint32_t)unpack_number(in);
    header->size = unpack_number(in);
    header->mtime = (int64_t)unpack_number(in);
    entry->original = unpack_number(in);
    header->path = unpack_text(in);
    header->link = unpack_text(in);
    header->xattrs = unpack_bytes(in);
    entry->facts = unpack_bytes(in);
    entry->content = unpack_bytes(in);
}

bool index_store(struct context *ctx, const struct piece *piece, struct error *err)
{
    scoped_buf struct buf out = {};
    const char *const texts[] = {piece->name, piece->digest.hex, piece->diff_id.hex, piece->head.hex};
    const uint64_t numbers[] = {piece->codec,         piece->blob_size, piece->body_offset, piece->body_size,
                                piece->unpacked_size, piece->is_layer,  piece->is_foreign,  piece->notes.len};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        pack_text(&out, texts[i]);
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        pack_number(&out, numbers[i]);
    vec_each(note, &piece->notes)
        pack_text(&out, *note);
    pack_number(&out, piece->entries.len);
    vec_each(entry, &piece->entries)
        pack_entry(&out, entry);
    return cache_put(ctx->cache, "pieces", &piece->key, buf_bytes(&out), err);
}

struct piece *index_load(struct context *ctx, const struct sha256 *key)
{
    struct unpack in = {};
    if (!cache_get(ctx->cache, "pieces", key, &in.rest))
        return nullptr;
    struct piece *piece = arena_make(ctx->arena, struct piece);
    piece->key = *key;
    piece->name = unpack_text(&in);
    sha256_parse(unpack_text(&in), &piece->digest);
    sha256_parse(unpack_text(&in), &piece->diff_id);
    sha256_parse(unpack_text(&in), &piece->head);
    piece->codec = (enum codec)unpack_number(&in);
    piece->blob = cache_path(ctx->cache, "blobs", piece->digest.hex);
    piece->blob_size = unpack_number(&in);
    piece->body_offset = unpack_number(&in);
    piece->body_size = unpack_number(&in);
    piece->unpacked_size = unpack_number(&in);
    piece->is_layer = unpack_number(&in);
    piece->is_foreign = unpack_number(&in);
    for (size_t notes = unpack_count(&in); notes; notes--)
        vec_push(ctx->arena, &piece->notes, unpack_text(&in));
    piece->entries.len = unpack_count(&in);
    piece->entries.items = arena_array(ctx->arena, struct piece_entry, piece->entries.len);
    vec_each(entry, &piece->entries)
        unpack_entry(&in, entry);
    return in.broken ? nullptr : piece;
}
