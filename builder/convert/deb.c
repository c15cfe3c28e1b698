/* Debian packages, placed as dpkg places them on a system with a merged /usr. On a full base dpkg itself then
 * runs their scripts and writes its database. The slim base has no dpkg, so there each piece brings its own
 * part of the database, and leaves its manuals and translations behind. */
#include "convert/convert.h"

#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "convert/deb.h"
#include "format/ar.h"
#include "format/control.h"

#include <string.h>

const char *const deb_merged_folders[] = {"bin", "sbin", "lib", "lib32", "lib64", "libx32", nullptr};

struct unpacking {
    struct arena *arena;
    struct piece_writer *writer;
    bool is_slim;
    struct buf list; /* the paths as dpkg would record them */
    struct buf control, md5sums;
};

static void unpacking_release(struct unpacking *unpacking)
{
    buf_release(&unpacking->list);
    buf_release(&unpacking->control);
    buf_release(&unpacking->md5sums);
}

static const char *merged_path(struct arena *arena, const char *path)
{
    for (const char *const *folder = deb_merged_folders; *folder; folder++)
        if (path_is_within(path, *folder))
            return path_join(arena, "usr", path);
    return path;
}

static bool is_left_out_of_slim(const struct tar_entry *entry)
{
    static const char *const reading_matter[] = {"usr/share/doc/*",     "usr/share/info/*",
                                                 "usr/share/lintian/*", "usr/share/locale/*",
                                                 "usr/share/man/*",     nullptr};
    if (!text_matches_any(entry->path, reading_matter))
        return false;
    /* A package may share another's licence, through a link in place of its folder. */
    const char *in_docs = text_after(entry->path, "usr/share/doc/");
    return !in_docs || (strchr(in_docs, '/') && !text_equal(path_name(in_docs), "copyright"));
}

static bool add_data(struct unpacking *unpacking, const struct tar_entry *entry, struct reader *data,
                     struct error *err)
{
    if (!*entry->path || (unpacking->is_slim && is_left_out_of_slim(entry)))
        return true;
    buf_printf(&unpacking->list, "/%s\n", entry->path);

    struct tar_entry placed = *entry;
    bool is_merge_link = entry->type == TAR_SYMLINK && !strchr(entry->path, '/');
    if (!is_merge_link)
        placed.path = merged_path(unpacking->arena, entry->path);
    if (entry->type == TAR_HARDLINK)
        placed.link = merged_path(unpacking->arena, entry->link);
    return piece_add(unpacking->writer, &placed, entry->type == TAR_FILE ? data : nullptr, err);
}

static bool keep_metadata(struct unpacking *unpacking, const struct tar_entry *entry, struct reader *data,
                          struct error *err)
{
    if (text_equal(entry->path, "control"))
        return reader_read_all(data, LIMIT_DOCUMENT_SIZE, &unpacking->control, err);
    if (text_equal(entry->path, "md5sums"))
        return reader_read_all(data, LIMIT_DOCUMENT_SIZE, &unpacking->md5sums, err);
    return true;
}

static bool read_member(struct unpacking *unpacking, const struct conversion *conversion, const char *name,
                        bool (*visit)(struct unpacking *, const struct tar_entry *, struct reader *,
                                      struct error *),
                        struct error *err)
{
    scoped_reader struct reader *member = nullptr;
    if (!ar_read(conversion->fd, name, &member, err))
        return false;
    scoped_reader struct reader *decoded = codec_decoder(member);
    struct tar_reader *tar = tar_reader_new(unpacking->arena, decoded, conversion->package->size);
    const struct tar_entry *entry;
    while (tar_next(tar, &entry, err)) {
        if (!entry)
            return true;
        if (!visit(unpacking, entry, tar_data(tar), err))
            break;
    }
    return false;
}

static bool add_database(const struct unpacking *unpacking, const struct package *package, struct error *err)
{
    struct arena *arena = unpacking->arena;
    struct bytes control = buf_bytes(&unpacking->control);
    const char *arch = control_get(arena, control, "Architecture");
    if (!arch || !text_equal(control_get(arena, control, "Package"), package->name))
        return error_set(err, ERROR_INTEGRITY, "its control file is not that of `%s`", package->name);

    bool has_arch = text_equal(control_get(arena, control, "Multi-Arch"), "same");
    const struct {
        const char *ending;
        const struct buf *content;
    } files[] = {{DEB_CONTROL_ENDING, &unpacking->control},
                 {".list", &unpacking->list},
                 {".md5sums", &unpacking->md5sums}};
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        const char *name = arena_printf(arena, "%s%s%s%s", package->name, has_arch ? ":" : "",
                                        has_arch ? arch : "", files[i].ending);
        if (strchr(name, '/'))
            return error_set(err, ERROR_INTEGRITY, "`%s` is not a package's name", name);
        if (!piece_add_file(unpacking->writer, path_join(arena, DEB_INFO_FOLDER, name), 0644,
                            buf_bytes(files[i].content), err))
            return false;
    }
    return true;
}

static const char *variant(const struct conversion *conversion)
{
    return text_equal(conversion->lock->target.base, "slim") ? "slim" : "full";
}

static bool convert(const struct conversion *conversion, struct piece_writer *writer, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    __attribute__((cleanup(unpacking_release))) struct unpacking unpacking = {
        arena, writer, text_equal(variant(conversion), "slim")};
    buf_add_text(&unpacking.list, "/.\n");
    if (!read_member(&unpacking, conversion, "data.tar", add_data, err))
        return false;
    return !unpacking.is_slim || (read_member(&unpacking, conversion, "control.tar", keep_metadata, err) &&
                                  add_database(&unpacking, conversion->package, err));
}

const struct converter converter_deb = {.variant = variant, .convert = convert};
