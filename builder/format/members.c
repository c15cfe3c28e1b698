#include "format/members.h"

#include "base/limits.h"
#include "base/memory.h"
#include "base/path.h"
#include "format/codec.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

/* libarchive would hold in memory a name of whatever size a cpio header claims. */
#define LARGEST_HEADER (4 * MIB)

struct members {
    struct reader data; /* of the current file */
    uint64_t offset;    /* in that file */
    uint64_t allowance; /* how much more the library may be fed */
    struct reader *source;
    struct error source_error;
    struct archive *archive;
};

static void members_release(struct members *self)
{
    archive_read_free(self->archive);
    error_clear(&self->source_error);
}

static la_ssize_t feed(struct archive *archive, void *argument, const void **data)
{
    (void)archive;
    struct members *self = argument;
    struct bytes more = {};
    bool fed = self->allowance ? reader_take(self->source, self->allowance, &more, &self->source_error)
                               : error_set(&self->source_error, ERROR_INTEGRITY,
                                           "the archive has a header that is too long");
    self->allowance -= more.len;
    *data = more.data;
    return fed ? (la_ssize_t)more.len : ARCHIVE_FATAL;
}

static bool damaged(struct members *self, struct error *err)
{
    if (self->source_error.kind)
        return error_move(err, &self->source_error);
    return error_set(err, ERROR_INTEGRITY, "this is not a whole tar or cpio archive: %s",
                     archive_error_string(self->archive) ?: "it is damaged");
}

static bool fill_data(struct reader *reader, struct error *err)
{
    struct members *self = (struct members *)reader;
    const void *data = nullptr;
    size_t len = 0;
    la_int64_t offset = 0;
    int status = archive_read_data_block(self->archive, &data, &len, &offset);
    if (status < ARCHIVE_OK)
        return damaged(self, err);
    if (status == ARCHIVE_OK && (uint64_t)offset != self->offset)
        return error_set(err, ERROR_INTEGRITY, "the archive has a sparse file");
    self->offset += len;
    reader->window = (struct bytes){data, status == ARCHIVE_EOF ? 0 : len};
    return true;
}

static bool take_path(struct arena *arena, const char *raw, const char **out, struct error *err)
{
    *out = raw && strlen(raw) <= LIMIT_PATH_LENGTH ? path_in_image(arena, raw) : nullptr;
    return *out ||
           error_set(err, ERROR_INTEGRITY, "the archive has a path that is too long or has `..` in it");
}

static bool visit_member(struct members *self, struct archive_entry *member, member_visitor *visit,
                         void *state, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct tar_entry entry = {.mode = archive_entry_perm(member) & 0777,
                              .mtime = archive_entry_mtime(member)};
    if (!take_path(arena, archive_entry_pathname(member), &entry.path, err))
        return false;
    if (archive_entry_hardlink(member)) {
        entry.type = TAR_HARDLINK;
        if (archive_entry_size(member) > 0)
            return error_set(err, ERROR_INTEGRITY, "`%s` is a hard link with content of its own", entry.path);
        if (!take_path(arena, archive_entry_hardlink(member), &entry.link, err))
            return false;
    } else if (archive_entry_filetype(member) == AE_IFLNK) {
        entry.type = TAR_SYMLINK;
        entry.link = archive_entry_symlink(member);
        if (!entry.link || !*entry.link || strlen(entry.link) > LIMIT_PATH_LENGTH)
            return error_set(err, ERROR_INTEGRITY, "the link `%s` is empty or too long", entry.path);
    } else if (archive_entry_filetype(member) == AE_IFREG) {
        entry.type = TAR_FILE;
        entry.size = (uint64_t)archive_entry_size(member);
    } else {
        return true;
    }
    self->data.window = (struct bytes){};
    self->offset = 0;
    scoped_reader struct reader *data = reader_section(&self->data, entry.size);
    return visit(state, &entry, entry.type == TAR_FILE ? data : nullptr, err);
}

/* A warning is about a name that is not ASCII, whose bytes are then given as they are. */
static int next_header(struct members *self, struct archive_entry **member)
{
    self->allowance = LARGEST_HEADER;
    int status = archive_read_next_header(self->archive, member);
    self->allowance = TO_THE_END;
    return status == ARCHIVE_WARN ? ARCHIVE_OK : status;
}

bool members_read(struct reader *packed, member_visitor *visit, void *state, struct error *err)
{
    scoped_reader struct reader *decoded = codec_decoder(packed);
    __attribute__((cleanup(members_release))) struct members self = {.data = {.fill = fill_data},
                                                                     .allowance = TO_THE_END,
                                                                     .source = decoded,
                                                                     .archive =
                                                                         memory_check(archive_read_new())};
    archive_read_support_format_tar(self.archive);
    archive_read_support_format_cpio(self.archive);
    if (archive_read_open(self.archive, &self, nullptr, feed, nullptr) != ARCHIVE_OK)
        return damaged(&self, err);

    struct archive_entry *member;
    int status;
    while ((status = next_header(&self, &member)) == ARCHIVE_OK) {
        if (!visit_member(&self, member, visit, state, err))
            return false;
        if (archive_read_data_skip(self.archive) != ARCHIVE_OK)
            return damaged(&self, err);
    }
    return status == ARCHIVE_EOF || damaged(&self, err);
}
