/* A growing byte buffer on the heap. `{}` is empty. Once anything is added, a NUL follows the data. */
#pragma once

#include "base/arena.h"

struct buf {
    char *data;
    size_t len, cap;
};

#define scoped_buf __attribute__((cleanup(buf_release)))

void buf_release(struct buf *buf);
/* Makes room for `len` more bytes and returns where they go. The caller adds what it used to `buf->len`. */
char *buf_reserve(struct buf *buf, size_t len) __attribute__((returns_nonnull));
void buf_add(struct buf *buf, const void *data, size_t len);
void buf_add_text(struct buf *buf, const char *text);
void buf_add_zeros(struct buf *buf, size_t len);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);

/* A view that lasts until the buffer changes. */
struct bytes buf_bytes(const struct buf *buf);
/* Copies that outlive the buffer. Both end with a NUL. */
char *buf_to_text(const struct buf *buf, struct arena *arena);
struct bytes buf_to_bytes(const struct buf *buf, struct arena *arena);
