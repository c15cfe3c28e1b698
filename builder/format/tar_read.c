#include "format/tar_block.h"

#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define LARGEST_HEADER (1 * MIB)

struct tar_reader {
    struct arena *arena;
    struct reader *source, *data;
    struct tar_entry entry;
    struct buf raw;
    struct buf pax; /* the current entry's records */
    uint64_t packed_size, unpacked_size, entries;
};

static void close_reader(void *argument)
{
    struct tar_reader *tar = argument;
    reader_release(&tar->data);
    buf_release(&tar->raw);
    buf_release(&tar->pax);
}

struct tar_reader *tar_reader_new(struct arena *arena, struct reader *source, uint64_t packed_size)
{
    struct tar_reader *tar = arena_make(arena, struct tar_reader);
    *tar = (struct tar_reader){.arena = arena, .source = source, .packed_size = packed_size};
    arena_defer(arena, close_reader, tar);
    return tar;
}

struct reader *tar_data(struct tar_reader *tar)
{
    return tar->data;
}

struct bytes tar_raw_header(const struct tar_reader *tar)
{
    return buf_bytes(&tar->raw);
}

static bool damaged(struct error *err, const char *why)
{
    return error_set(err, ERROR_INTEGRITY, "the tar archive is damaged: %s", why);
}

static bool skip_data(struct tar_reader *tar, struct error *err)
{
    if (!tar->data)
        return true;
    bool skipped = reader_copy(tar->data, TO_THE_END, nullptr, err);
    reader_release(&tar->data);
    return skipped && reader_copy(tar->source, -tar->entry.size % TAR_BLOCK, nullptr, err);
}

/* At the end, which some writers do not mark, the block is all zeros. */
static bool read_block(struct tar_reader *tar, struct tar_block *block, struct error *err)
{
    struct bytes start;
    *block = (struct tar_block){};
    if (!reader_take(tar->source, TAR_BLOCK, &start, err))
        return false;
    if (!start.len)
        return true;
    memcpy(block, start.data, start.len);
    return reader_read(tar->source, (char *)block + start.len, TAR_BLOCK - start.len, err);
}

static const char *field_text(struct arena *arena, const char *field, size_t size)
{
    return arena_copy(arena, field, strnlen(field, size));
}

/* Reads what follows a pax or GNU header. GNU's long names go straight into the entry. */
static bool read_extension(struct tar_reader *tar, const struct tar_block *block, struct error *err)
{
    uint64_t size = (uint64_t)TAR_NUMBER(block->size);
    if (size > LARGEST_HEADER || tar->raw.len > LARGEST_HEADER)
        return damaged(err, "a header is over 1 MiB");
    size_t padded = roundup(size, TAR_BLOCK);
    char *content = buf_reserve(&tar->raw, padded);
    if (!reader_read(tar->source, content, padded, err))
        return false;
    tar->raw.len += padded;
    if (block->type == TAR_PAX)
        buf_add(&tar->pax, content, size);
    else if (block->type == TAR_GNU_PATH)
        tar->entry.path = field_text(tar->arena, content, size);
    else if (block->type == TAR_GNU_LINK)
        tar->entry.link = field_text(tar->arena, content, size);
    return true;
}

static void decode_block(struct tar_reader *tar, const struct tar_block *block)
{
    struct tar_entry *entry = &tar->entry;
    if (!entry->path) {
        int prefix_size = memcmp(block->magic, "ustar", sizeof block->magic) == 0 ? sizeof block->prefix : 0;
        entry->path = arena_printf(tar->arena, "%.*s/%.100s", prefix_size, block->prefix, block->name);
    }
    if (!entry->link && block->link[0])
        entry->link = field_text(tar->arena, block->link, sizeof block->link);
    entry->type = block->type == '\0' || block->type == '7' ? TAR_FILE : (enum tar_type)block->type;
    entry->mode = (uint32_t)TAR_NUMBER(block->mode) & 07777;
    entry->uid = (uint32_t)TAR_NUMBER(block->uid);
    entry->gid = (uint32_t)TAR_NUMBER(block->gid);
    entry->size = (uint64_t)TAR_NUMBER(block->size);
    entry->mtime = TAR_NUMBER(block->mtime);
}

static bool apply_pax(struct tar_reader *tar, struct error *err)
{
    struct tar_entry *entry = &tar->entry;
    scoped_buf struct buf xattrs = {};
    struct pax_record record;
    for (struct bytes records = buf_bytes(&tar->pax); records.len;) {
        if (!pax_next(&records, &record))
            return damaged(err, "a pax record is malformed");
        const char *key = (const char *)record.key.data, *value = (const char *)record.value.data;
        if (pax_key_is(&record, "path"))
            entry->path = field_text(tar->arena, value, record.value.len);
        else if (pax_key_is(&record, "linkpath"))
            entry->link = field_text(tar->arena, value, record.value.len);
        else if (pax_key_is(&record, "size"))
            entry->size = strtoull(value, nullptr, 10);
        else if (pax_key_is(&record, "uid"))
            entry->uid = (uint32_t)strtoul(value, nullptr, 10);
        else if (pax_key_is(&record, "gid"))
            entry->gid = (uint32_t)strtoul(value, nullptr, 10);
        else if (pax_key_is(&record, "mtime"))
            entry->mtime = strtoll(value, nullptr, 10);
        else if (text_starts_with(key, "SCHILY.xattr."))
            buf_add(&xattrs, record.whole.data, record.whole.len);
        else if (text_starts_with(key, "GNU.sparse."))
            return error_set(err, ERROR_INTEGRITY, "`%s` is a sparse file, which images cannot hold",
                             entry->path);
    }
    if (xattrs.len)
        entry->xattrs = buf_to_bytes(&xattrs, tar->arena);
    return true;
}

static bool clean_path(struct arena *arena, const char **path, struct error *err)
{
    if (strlen(*path) > LIMIT_PATH_LENGTH)
        return error_set(err, ERROR_INTEGRITY, "the path `%.60s...` is over the limit of %d bytes", *path,
                         LIMIT_PATH_LENGTH);
    const char *clean = path_in_image(arena, *path);
    if (!clean)
        return error_set(err, ERROR_INTEGRITY, "the path `%s` leads out of the archive",
                         *path + (**path == '/'));
    *path = clean;
    return true;
}

static bool check_entry(struct tar_reader *tar, struct error *err)
{
    struct tar_entry *entry = &tar->entry;
    if (entry->type == TAR_FILE && text_ends_with(entry->path, "/"))
        entry->type = TAR_DIRECTORY;
    if (!clean_path(tar->arena, &entry->path, err))
        return false;
    if (entry->type < TAR_FILE || entry->type > TAR_FIFO)
        return error_set(err, ERROR_INTEGRITY, "`%s` has the unknown tar type %d", entry->path, entry->type);
    if (!*entry->path && entry->type != TAR_DIRECTORY)
        return damaged(err, "an entry has no name");
    if (entry->type != TAR_FILE)
        entry->size = 0;
    if (entry->type != TAR_SYMLINK && entry->type != TAR_HARDLINK) {
        entry->link = nullptr;
        return true;
    }
    if (!entry->link || !*entry->link || strlen(entry->link) > LIMIT_PATH_LENGTH)
        return error_set(err, ERROR_INTEGRITY, "the link `%s` has no usable target", entry->path);
    return entry->type == TAR_SYMLINK || clean_path(tar->arena, &entry->link, err);
}

bool tar_next(struct tar_reader *tar, const struct tar_entry **entry, struct error *err)
{
    static const struct tar_block zeros;
    *entry = nullptr;
    if (!skip_data(tar, err))
        return false;
    tar->entry = (struct tar_entry){};
    tar->raw.len = tar->pax.len = 0;

    struct tar_block block;
    for (;;) {
        if (!read_block(tar, &block, err))
            return false;
        if (memcmp(&block, &zeros, TAR_BLOCK) == 0)
            return true;
        if (TAR_NUMBER(block.checksum) != tar_checksum(&block))
            return damaged(err, "a header's checksum is wrong");
        buf_add(&tar->raw, &block, TAR_BLOCK);
        if (block.type != TAR_PAX && block.type != TAR_PAX_GLOBAL && block.type != TAR_GNU_PATH &&
            block.type != TAR_GNU_LINK)
            break;
        if (!read_extension(tar, &block, err))
            return false;
    }
    decode_block(tar, &block);
    if (!apply_pax(tar, err) || !check_entry(tar, err))
        return false;
    tar->unpacked_size += tar->raw.len + MIN(tar->entry.size, LIMIT_PACKAGE_UNPACKED); /* so none wraps */
    if (!limits_check_archive(++tar->entries, tar->unpacked_size, tar->packed_size, err))
        return false;
    tar->data = reader_section(tar->source, tar->entry.size);
    *entry = &tar->entry;
    return true;
}
