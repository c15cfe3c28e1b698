/* The tar format: ustar, pax and GNU in; ustar and pax out. cudabox has its own reader because it passes
 * packages' headers on byte for byte, which no library allows. */
#pragma once

#include "base/stream.h"

#define TAR_BLOCK ((size_t)512)
/* The modification time of directories and generated files: 1980-01-02, which zip can hold in any time zone.
 */
#define TAR_CONSTANT_TIME 315619200

/* The values are the format's own type flags. */
enum tar_type {
    TAR_FILE = '0',
    TAR_HARDLINK = '1',
    TAR_SYMLINK = '2',
    TAR_CHARACTER_DEVICE = '3',
    TAR_BLOCK_DEVICE = '4',
    TAR_DIRECTORY = '5',
    TAR_FIFO = '6',
};

struct tar_entry {
    const char *path; /* as path_in_image gives it */
    const char *link; /* a symbolic link's text, or a hard link's target in the form of `path`; else null */
    enum tar_type type;
    uint32_t mode, uid, gid; /* `mode` has only the permission bits */
    uint64_t size;           /* 0 unless it is a TAR_FILE */
    int64_t mtime;
    struct bytes xattrs; /* whole pax records, "LENGTH SCHILY.xattr.NAME=VALUE\n" */
};

struct tar_reader;

/* It lasts as long as the arena. Entries that are only skipped cost time too, so it applies limits.h itself:
 * `packed_size` is that of the package or layer, or 0 where expansion does not matter. */
struct tar_reader *tar_reader_new(struct arena *arena, struct reader *source, uint64_t packed_size);
/* Moves to the next entry, past any unread data. `*entry` is null at the end; its strings live in the arena.
 * A path that is too long or has ".." in it is an error. */
bool tar_next(struct tar_reader *tar, const struct tar_entry **entry, struct error *err);
/* The current entry's content. Borrowed. */
struct reader *tar_data(struct tar_reader *tar);
/* The current entry's header as the archive has it, with any extension blocks before it. */
struct bytes tar_raw_header(const struct tar_reader *tar);

/* Appends a header for `entry`. */
void tar_header_encode(struct buf *out, const struct tar_entry *entry);
/* Appends `raw`, a header that tar_next has read, edited in place into one for `entry`: the new folder goes
 * into the prefix field, and no byte moves. Appends nothing and returns false where that is not possible. */
bool tar_header_relocate(struct buf *out, struct bytes raw, const struct tar_entry *entry);

/* Writes a header, `entry->size` bytes of `data` (null if there are none) and the padding. */
bool tar_write_entry(struct writer *out, const struct tar_entry *entry, struct reader *data,
                     struct error *err);
bool tar_write_padding(struct writer *out, uint64_t size, struct error *err);
bool tar_write_end(struct writer *out, struct error *err);
