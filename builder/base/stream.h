/* Stackable byte streams. A reader lends its own buffer, so data crosses a stack without being copied.
 * A stream borrows the stream or descriptor beneath it: declare each as scoped, the innermost first. */
#pragma once

#include "base/error.h"

struct reader {
    /* Points `window` at the next bytes, or leaves it empty at the end. Called only when it is empty. */
    bool (*fill)(struct reader *self, struct error *err);
    /* Frees what the reader holds, but not the reader itself. May be null. */
    void (*close)(struct reader *self);
    struct bytes window;
};

struct writer {
    bool (*write)(struct writer *self, struct bytes data, struct error *err);
    /* Writes out what is held back. Does not finish the writer beneath. May be null. */
    bool (*finish)(struct writer *self, struct error *err);
    /* As for a reader. */
    void (*close)(struct writer *self);
};

/* For streams on the heap whose first member is the reader or writer. */
#define scoped_reader __attribute__((cleanup(reader_release)))
#define scoped_writer __attribute__((cleanup(writer_release)))
void reader_release(struct reader **reader);
void writer_release(struct writer **writer);

#define TO_THE_END UINT64_MAX

struct reader *reader_from_bytes(struct bytes bytes);
/* Reads with pread, so readers can share a descriptor. The stream ends early if the file does. */
struct reader *reader_from_file(int fd, uint64_t offset, uint64_t length);
struct reader *reader_from_pipe(int fd);
/* The next `length` bytes of `source`. It is an error if there are fewer. */
struct reader *reader_section(struct reader *source, uint64_t length);

/* Lends up to `most` bytes, until the next call. An empty result is the end of the stream. */
bool reader_take(struct reader *reader, uint64_t most, struct bytes *out, struct error *err);
/* These two fail with ERROR_INTEGRITY if the stream ends before `length`, unless that is TO_THE_END. */
bool reader_read(struct reader *reader, void *out, size_t length, struct error *err);
/* A null writer discards. */
bool reader_copy(struct reader *reader, uint64_t length, struct writer *out, struct error *err);
/* Appends the rest of the stream to `out`, and fails if that is more than `limit` bytes. */
bool reader_read_all(struct reader *reader, size_t limit, struct buf *out, struct error *err);

struct writer *writer_to_buf(struct buf *buf);
/* Unbuffered. `name` is for errors. */
struct writer *writer_to_fd(int fd, const char *name);

bool writer_write(struct writer *writer, const void *data, size_t len, struct error *err);
bool writer_finish(struct writer *writer, struct error *err);
