#include "base/buf.h"

#include "base/memory.h"

#include <string.h>

void buf_release(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){};
}

char *buf_reserve(struct buf *buf, size_t len)
{
    if (!buf->data || buf->len + len >= buf->cap) {
        buf->cap = MAX(buf->len + len + 1, buf->cap * 2);
        buf->data = memory_resize(buf->data, buf->cap);
    }
    buf->data[buf->len + len] = '\0';
    return buf->data + buf->len;
}

void buf_add(struct buf *buf, const void *data, size_t len)
{
    char *end = buf_reserve(buf, len);
    if (len)
        memcpy(end, data, len);
    buf->len += len;
}

void buf_add_text(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_add_zeros(struct buf *buf, size_t len)
{
    memset(buf_reserve(buf, len), 0, len);
    buf->len += len;
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    scoped_free char *text = memory_vprintf(format, args);
    va_end(args);
    buf_add_text(buf, text);
}

struct bytes buf_bytes(const struct buf *buf)
{
    return (struct bytes){(const uint8_t *)(buf->data ? buf->data : ""), buf->len};
}

char *buf_to_text(const struct buf *buf, struct arena *arena)
{
    return arena_copy(arena, buf->data, buf->len);
}

struct bytes buf_to_bytes(const struct buf *buf, struct arena *arena)
{
    return (struct bytes){(const uint8_t *)buf_to_text(buf, arena), buf->len};
}
