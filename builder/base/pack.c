#include "base/pack.h"

#include "base/text.h"

void pack_number(struct buf *out, uint64_t number)
{
    uint8_t encoded[10];
    size_t len = 0;
    for (; number >= 0x80; number >>= 7)
        encoded[len++] = (uint8_t)(number | 0x80);
    encoded[len++] = (uint8_t)number;
    buf_add(out, encoded, len);
}

void pack_bytes(struct buf *out, struct bytes bytes)
{
    pack_number(out, bytes.data ? bytes.len + 1 : 0);
    if (bytes.data) {
        buf_add(out, bytes.data, bytes.len);
        buf_add_zeros(out, 1);
    }
}

void pack_text(struct buf *out, const char *text)
{
    pack_bytes(out, text ? text_bytes(text) : (struct bytes){});
}

uint64_t unpack_number(struct unpack *in)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && in->rest.len; shift += 7) {
        uint8_t byte = *in->rest.data++;
        in->rest.len--;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    in->broken = true;
    return 0;
}

size_t unpack_count(struct unpack *in)
{
    uint64_t count = unpack_number(in);
    in->broken |= count > in->rest.len;
    return in->broken ? 0 : count;
}

struct bytes unpack_bytes(struct unpack *in)
{
    size_t size = unpack_count(in);
    in->broken |= size && in->rest.data[size - 1] != '\0';
    if (!size || in->broken)
        return (struct bytes){};
    struct bytes bytes = {in->rest.data, size - 1};
    in->rest = (struct bytes){in->rest.data + size, in->rest.len - size};
    return bytes;
}

const char *unpack_text(struct unpack *in)
{
    return (const char *)unpack_bytes(in).data;
}
