#include "base/stream.h"

#include "base/interrupt.h"
#include "base/memory.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define READ_SIZE (256 * KIB)

void reader_release(struct reader **reader)
{
    if (*reader && (*reader)->close)
        (*reader)->close(*reader);
    free(*reader);
    *reader = nullptr;
}

void writer_release(struct writer **writer)
{
    if (*writer && (*writer)->close)
        (*writer)->close(*writer);
    free(*writer);
    *writer = nullptr;
}

static bool cut_short(struct error *err)
{
    return error_set(err, ERROR_INTEGRITY, "the data ends too early");
}

static bool fill_nothing(struct reader *self, struct error *err)
{
    (void)self, (void)err;
    return true;
}

struct reader *reader_from_bytes(struct bytes bytes)
{
    struct reader *reader = memory_alloc(sizeof *reader);
    *reader = (struct reader){.fill = fill_nothing, .window = bytes};
    return reader;
}

struct fd_reader {
    struct reader reader;
    int fd;
    bool seekable;
    uint64_t offset, left;
    uint8_t buffer[];
};

static bool fill_from_fd(struct reader *reader, struct error *err)
{
    struct fd_reader *self = (struct fd_reader *)reader;
    size_t wanted = MIN(self->left, READ_SIZE);
    ssize_t got;
    do {
        if (!interrupt_check(err))
            return false;
        got = self->seekable ? pread(self->fd, self->buffer, wanted, (off_t)self->offset)
                             : read(self->fd, self->buffer, wanted);
    } while (got < 0 && errno == EINTR);
    if (got < 0)
        return error_errno(err, errno, "cannot read");
    self->offset += (size_t)got;
    self->left -= (size_t)got;
    reader->window = (struct bytes){self->buffer, (size_t)got};
    return true;
}

static struct reader *fd_reader_new(int fd, bool seekable, uint64_t offset, uint64_t length)
{
    struct fd_reader *self = memory_resize(nullptr, sizeof *self + MIN(length, READ_SIZE));
    *self = (struct fd_reader){{.fill = fill_from_fd}, fd, seekable, offset, length};
    return &self->reader;
}

struct reader *reader_from_file(int fd, uint64_t offset, uint64_t length)
{
    return fd_reader_new(fd, true, offset, length);
}

struct reader *reader_from_pipe(int fd)
{
    return fd_reader_new(fd, false, 0, TO_THE_END);
}

struct section {
    struct reader reader;
    struct reader *source;
    uint64_t left;
};

static bool fill_section(struct reader *reader, struct error *err)
{
    struct section *self = (struct section *)reader;
    if (!self->left)
        return true;
    if (!reader_take(self->source, self->left, &reader->window, err))
        return false;
    self->left -= reader->window.len;
    return reader->window.len || cut_short(err);
}

struct reader *reader_section(struct reader *source, uint64_t length)
{
    struct section *self = memory_alloc(sizeof *self);
    *self = (struct section){{.fill = fill_section}, source, length};
    return &self->reader;
}

bool reader_take(struct reader *reader, uint64_t most, struct bytes *out, struct error *err)
{
    if (!reader->window.len && !reader->fill(reader, err))
        return false;
    *out = (struct bytes){reader->window.data, MIN(most, reader->window.len)};
    if (out->len)
        reader->window = (struct bytes){out->data + out->len, reader->window.len - out->len};
    return true;
}

bool reader_read(struct reader *reader, void *out, size_t length, struct error *err)
{
    for (struct bytes part; length; length -= part.len) {
        if (!reader_take(reader, length, &part, err))
            return false;
        if (!part.len)
            return cut_short(err);
        out = mempcpy(out, part.data, part.len);
    }
    return true;
}

bool reader_copy(struct reader *reader, uint64_t length, struct writer *out, struct error *err)
{
    struct bytes part;
    for (uint64_t left = length; left; left -= part.len) {
        if (!reader_take(reader, left, &part, err))
            return false;
        if (!part.len)
            return length == TO_THE_END || cut_short(err);
        if (out && !out->write(out, part, err))
            return false;
    }
    return true;
}

bool reader_read_all(struct reader *reader, size_t limit, struct buf *out, struct error *err)
{
    struct bytes part;
    do {
        if (!reader_take(reader, TO_THE_END, &part, err))
            return false;
        if (out->len + part.len > limit)
            return error_set(err, ERROR_INTEGRITY, "it is larger than the limit of %zu bytes", limit);
        buf_add(out, part.data, part.len);
    } while (part.len);
    return true;
}

struct buf_writer {
    struct writer writer;
    struct buf *buf;
};

static bool write_to_buf(struct writer *writer, struct bytes data, struct error *err)
{
    (void)err;
    buf_add(((struct buf_writer *)writer)->buf, data.data, data.len);
    return true;
}

struct writer *writer_to_buf(struct buf *buf)
{
    struct buf_writer *self = memory_alloc(sizeof *self);
    *self = (struct buf_writer){{.write = write_to_buf}, buf};
    return &self->writer;
}

struct fd_writer {
    struct writer writer;
    int fd;
    const char *name;
};

static bool write_to_fd(struct writer *writer, struct bytes data, struct error *err)
{
    const struct fd_writer *self = (struct fd_writer *)writer;
    for (size_t done = 0; done < data.len;) {
        if (!interrupt_check(err))
            return false;
        ssize_t written = write(self->fd, data.data + done, data.len - done);
        if (written < 0 && errno != EINTR)
            return error_errno(err, errno, "cannot write `%s`", self->name);
        done += (size_t)MAX(written, 0);
    }
    return true;
}

struct writer *writer_to_fd(int fd, const char *name)
{
    struct fd_writer *self = memory_alloc(sizeof *self);
    *self = (struct fd_writer){{.write = write_to_fd}, fd, name};
    return &self->writer;
}

bool writer_write(struct writer *writer, const void *data, size_t len, struct error *err)
{
    return !len || writer->write(writer, (struct bytes){data, len}, err);
}

bool writer_finish(struct writer *writer, struct error *err)
{
    return !writer->finish || writer->finish(writer, err);
}
