#include "format/tar_block.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SET_NUMBER(field, number) set_number(field, sizeof(field), number)
#define SET_TEXT(field, text) set_text(field, sizeof(field), text, strlen(text))

static const uint8_t zeros[2 * TAR_BLOCK];

/* These two return whether the value fitted. */

static bool set_number(char *field, size_t size, int64_t number)
{
    bool fits = number >= 0 && number >> 3 * (size - 1) == 0;
    field[--size] = '\0';
    for (number = fits ? number : 0; size; number >>= 3)
        field[--size] = (char)('0' + (number & 7));
    return fits;
}

static bool set_text(char *field, size_t size, const char *text, size_t len)
{
    memset(field, 0, size);
    memcpy(field, text, MIN(len, size));
    return len <= size;
}

static bool set_path(struct tar_block *block, const char *path)
{
    if (SET_TEXT(block->name, path))
        return true;
    const char *slash = strchr(path + strlen(path) - sizeof block->name - 1, '/');
    return slash && slash[1] && set_text(block->prefix, sizeof block->prefix, path, (size_t)(slash - path)) &&
           SET_TEXT(block->name, slash + 1);
}

static void add_block(struct buf *out, struct tar_block *block)
{
    memcpy(block->magic, "ustar", sizeof block->magic);
    block->version[0] = block->version[1] = '0';
    set_number(block->checksum, sizeof block->checksum - 1, tar_checksum(block));
    block->checksum[sizeof block->checksum - 1] = ' ';
    buf_add(out, block, TAR_BLOCK);
}

static void add_record(struct buf *records, const char *key, const char *value)
{
    /* The length counts its own digits. */
    int rest = (int)(strlen(key) + strlen(value) + strlen(" =\n"));
    int len = rest + snprintf(nullptr, 0, "%d", rest + snprintf(nullptr, 0, "%d", rest));
    buf_printf(records, "%d %s=%s\n", len, key, value);
}

static void add_number_record(struct buf *records, const char *key, int64_t number)
{
    char value[24];
    snprintf(value, sizeof value, "%" PRId64, number);
    add_record(records, key, value);
}

static void add_pax_header(struct buf *out, const struct buf *records)
{
    struct tar_block block = {.name = "././@PaxHeader", .type = TAR_PAX};
    SET_NUMBER(block.size, (int64_t)records->len);
    add_block(out, &block);
    buf_add(out, records->data, records->len);
    buf_add_zeros(out, -records->len % TAR_BLOCK);
}

void tar_header_encode(struct buf *out, const struct tar_entry *entry)
{
    scoped_buf struct buf path = {};
    buf_add_text(&path, entry->path);
    buf_add_text(&path, entry->type == TAR_DIRECTORY ? "/" : "");

    struct tar_block block = {.type = (char)entry->type};
    scoped_buf struct buf records = {};
    SET_NUMBER(block.mode, entry->mode);
    if (!set_path(&block, path.data))
        add_record(&records, "path", path.data);
    if (entry->link && !SET_TEXT(block.link, entry->link))
        add_record(&records, "linkpath", entry->link);
    if (!SET_NUMBER(block.size, (int64_t)entry->size))
        add_number_record(&records, "size", (int64_t)entry->size);
    if (!SET_NUMBER(block.uid, entry->uid))
        add_number_record(&records, "uid", entry->uid);
    if (!SET_NUMBER(block.gid, entry->gid))
        add_number_record(&records, "gid", entry->gid);
    if (!SET_NUMBER(block.mtime, entry->mtime))
        add_number_record(&records, "mtime", entry->mtime);
    buf_add(&records, entry->xattrs.data, entry->xattrs.len);
    if (records.len)
        add_pax_header(out, &records);
    add_block(out, &block);
}

/* Any other extension could override an edit, or mean something to another reader that it does not to ours.
 */
static bool extensions_are_only_times(struct bytes extensions)
{
    if (!extensions.len)
        return true;
    const struct tar_block *block = (const struct tar_block *)extensions.data;
    struct bytes records = {extensions.data + TAR_BLOCK, (size_t)TAR_NUMBER(block->size)};
    if (block->type != TAR_PAX || TAR_BLOCK + roundup(records.len, TAR_BLOCK) != extensions.len)
        return false;
    for (struct pax_record record; pax_next(&records, &record);)
        if (!pax_key_is(&record, "mtime") && !pax_key_is(&record, "atime") && !pax_key_is(&record, "ctime"))
            return false;
    return true;
}

bool tar_header_relocate(struct buf *out, struct bytes raw, const struct tar_entry *entry)
{
    struct bytes extensions = {raw.data, raw.len - TAR_BLOCK};
    struct tar_block block;
    memcpy(&block, raw.data + extensions.len, TAR_BLOCK);
    char name[sizeof block.name + 2];
    snprintf(name, sizeof name, "/%.100s", block.name);
    if (!extensions_are_only_times(extensions) || entry->xattrs.len || block.type != (char)entry->type ||
        TAR_NUMBER(block.size) != (int64_t)entry->size || !text_ends_with(entry->path, name))
        return false;

    /* Fields that already say the right thing keep their bytes. */
    if (!set_text(block.prefix, sizeof block.prefix, entry->path, strlen(entry->path) - strlen(name)) ||
        (entry->link && !SET_TEXT(block.link, entry->link)) ||
        (TAR_NUMBER(block.mode) != entry->mode && !SET_NUMBER(block.mode, entry->mode)) ||
        (TAR_NUMBER(block.uid) != entry->uid && !SET_NUMBER(block.uid, entry->uid)) ||
        (TAR_NUMBER(block.gid) != entry->gid && !SET_NUMBER(block.gid, entry->gid)))
        return false;
    /* tar prefers the owners' names to their numbers. */
    SET_TEXT(block.user, "");
    SET_TEXT(block.group, "");
    buf_add(out, extensions.data, extensions.len);
    add_block(out, &block);
    return true;
}

bool tar_write_entry(struct writer *out, const struct tar_entry *entry, struct reader *data,
                     struct error *err)
{
    scoped_buf struct buf header = {};
    tar_header_encode(&header, entry);
    return writer_write(out, header.data, header.len, err) && reader_copy(data, entry->size, out, err) &&
           tar_write_padding(out, entry->size, err);
}

bool tar_write_padding(struct writer *out, uint64_t size, struct error *err)
{
    return writer_write(out, zeros, -size % TAR_BLOCK, err);
}

bool tar_write_end(struct writer *out, struct error *err)
{
    return writer_write(out, zeros, sizeof zeros, err);
}
