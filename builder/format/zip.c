#include "format/zip.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "base/memory.h"

#include <errno.h>
#include <isa-l.h>
#include <string.h>
#include <sys/stat.h>

enum {
    END_SIZE = 22,
    LOCATOR_SIZE = 20,
    END64_SIZE = 56,
    CENTRAL_SIZE = 46,
    LOCAL_SIZE = 30
};
enum {
    METHOD_STORED = 0,
    METHOD_DEFLATED = 8,
    MADE_ON_UNIX = 3,
    FLAG_ENCRYPTED = 1,
    EXTRA_ZIP64 = 1
};

struct directory {
    uint64_t count, size, offset;
};

static bool damaged(struct error *err, const char *why)
{
    return error_set(err, ERROR_INTEGRITY, "the zip archive is damaged: %s", why);
}

static bool read_at(int fd, uint64_t offset, void *out, size_t size, struct error *err)
{
    if (offset > INT64_MAX / 2)
        return damaged(err, "an offset lies past its end");
    scoped_reader struct reader *reader = reader_from_file(fd, offset, size);
    return reader_read(reader, out, size, err);
}

static bool find_directory(int fd, uint64_t file_size, struct directory *out, struct error *err)
{
    size_t len = MIN(file_size, LOCATOR_SIZE + END_SIZE + UINT16_MAX);
    scoped_free uint8_t *tail = memory_alloc(len);
    if (!read_at(fd, file_size - len, tail, len, err))
        return false;
    while (len >= END_SIZE && memcmp(tail + len - END_SIZE, "PK\5\6", 4) != 0)
        len--;
    if (len < END_SIZE)
        return error_set(err, ERROR_INTEGRITY, "it is not a zip archive, or only the start of one");

    const uint8_t *end = tail + len - END_SIZE;
    *out = (struct directory){little_endian(end + 10, 2), little_endian(end + 12, 4),
                              little_endian(end + 16, 4)};
    if (len < END_SIZE + LOCATOR_SIZE || memcmp(end - LOCATOR_SIZE, "PK\6\7", 4) != 0)
        return true;
    uint8_t end64[END64_SIZE];
    if (!read_at(fd, little_endian(end - LOCATOR_SIZE + 8, 8), end64, sizeof end64, err))
        return false;
    *out = (struct directory){little_endian(end64 + 32, 8), little_endian(end64 + 40, 8),
                              little_endian(end64 + 48, 8)};
    return true;
}

/* A field that is all ones has its real value in the zip64 extra field. */
static void apply_zip64(struct zip_member *member, const uint8_t *extra, const uint8_t *end)
{
    while (end - extra >= 4 && little_endian(extra, 2) != EXTRA_ZIP64)
        extra += MIN(4 + little_endian(extra + 2, 2), (size_t)(end - extra));
    uint64_t *fields[] = {&member->size, &member->packed_size, &member->header_offset};
    for (size_t i = 0, at = 4; i < ARRAY_LEN(fields); i++)
        if (*fields[i] == UINT32_MAX && at + 8 <= (size_t)(end - extra)) {
            *fields[i] = little_endian(extra + at, 8);
            at += 8;
        }
}

static bool read_member(struct arena *arena, struct reader *directory, struct zip_member *out,
                        struct error *err)
{
    uint8_t header[CENTRAL_SIZE], extra[UINT16_MAX];
    if (!reader_read(directory, header, sizeof header, err))
        return false;
    if (memcmp(header, "PK\1\2", 4) != 0)
        return damaged(err, "its directory is malformed");
    size_t name_len = little_endian(header + 28, 2), extra_len = little_endian(header + 30, 2);
    char *name = arena_alloc(arena, name_len + 1);
    if (!reader_read(directory, name, name_len, err) || !reader_read(directory, extra, extra_len, err) ||
        !reader_copy(directory, little_endian(header + 32, 2), nullptr, err))
        return false;

    uint64_t method = little_endian(header + 10, 2);
    if (header[8] & FLAG_ENCRYPTED || (method != METHOD_STORED && method != METHOD_DEFLATED))
        return error_set(err, ERROR_INTEGRITY, "`%s` is encrypted, or not compressed with deflate", name);
    *out = (struct zip_member){
        .name = name,
        .mode = header[5] == MADE_ON_UNIX ? (uint32_t)little_endian(header + 40, 2) : 0,
        .crc32 = (uint32_t)little_endian(header + 16, 4),
        .deflated = method == METHOD_DEFLATED,
        .packed_size = little_endian(header + 20, 4),
        .size = little_endian(header + 24, 4),
        .header_offset = little_endian(header + 42, 4),
    };
    apply_zip64(out, extra, extra + extra_len);
    return true;
}

bool zip_open(struct arena *arena, int fd, struct zip *out, struct error *err)
{
    struct stat status;
    struct directory directory = {};
    if (fstat(fd, &status) != 0)
        return error_errno(err, errno, "cannot read the archive");
    if (!find_directory(fd, (uint64_t)status.st_size, &directory, err))
        return false;
    if (directory.offset > (uint64_t)status.st_size)
        return damaged(err, "its directory lies past its end");
    if (directory.count > LIMIT_PACKAGE_FILES)
        return error_set(err, ERROR_INTEGRITY, "it has more than the limit of %d files", LIMIT_PACKAGE_FILES);

    *out = (struct zip){.fd = fd};
    scoped_reader struct reader *reader = reader_from_file(fd, directory.offset, directory.size);
    for (struct zip_member member; out->members.len < directory.count;) {
        if (!read_member(arena, reader, &member, err))
            return false;
        vec_push(arena, &out->members, member);
    }
    return true;
}

bool zip_data_offset(const struct zip *zip, const struct zip_member *member, uint64_t *offset,
                     struct error *err)
{
    uint8_t header[LOCAL_SIZE];
    if (!read_at(zip->fd, member->header_offset, header, sizeof header, err))
        return false;
    *offset =
        member->header_offset + LOCAL_SIZE + little_endian(header + 26, 2) + little_endian(header + 28, 2);
    return memcmp(header, "PK\3\4", 4) == 0 || damaged(err, "a member is not where its directory says");
}

struct inflater {
    struct reader reader;
    struct reader *packed;
    struct inflate_state state;
    uint8_t output[256 * KIB];
};

static bool fill_inflated(struct reader *reader, struct error *err)
{
    struct inflater *self = (struct inflater *)reader;
    struct inflate_state *state = &self->state;
    state->next_out = self->output;
    state->avail_out = sizeof self->output;
    for (bool has_input = true;
         state->avail_out == sizeof self->output && state->block_state != ISAL_BLOCK_FINISH;) {
        if (!has_input)
            return damaged(err, "a member ends too early");
        struct bytes input = {state->next_in, state->avail_in};
        if (!input.len && !reader_take(self->packed, UINT32_MAX, &input, err))
            return false;
        state->next_in = (uint8_t *)input.data;
        state->avail_in = (uint32_t)input.len;
        has_input = input.len;
        if (isal_inflate(state) != ISAL_DECOMP_OK)
            return damaged(err, "a member is not in the deflate format");
    }
    reader->window = (struct bytes){self->output, sizeof self->output - state->avail_out};
    return true;
}

static void close_inflater(struct reader *reader)
{
    reader_release(&((struct inflater *)reader)->packed);
}

bool zip_read(const struct zip *zip, const struct zip_member *member, struct reader **out, struct error *err)
{
    uint64_t offset = 0;
    if (!zip_data_offset(zip, member, &offset, err))
        return false;
    *out = reader_from_file(zip->fd, offset, member->packed_size);
    if (member->deflated) {
        /* Not zeroed, which would take longer than inflating most members. */
        struct inflater *self = memory_resize(nullptr, sizeof *self);
        self->reader = (struct reader){.fill = fill_inflated, .close = close_inflater};
        self->packed = *out;
        isal_inflate_init(&self->state);
        *out = &self->reader;
    }
    return true;
}
