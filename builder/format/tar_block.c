#include "format/tar_block.h"

#include <ctype.h>
#include <string.h>

int64_t tar_number(const char *field, size_t size)
{
    const uint8_t *at = (const uint8_t *)field, *end = at + size;
    uint64_t number = 0;
    if (*at & 0x80) {
        for (number = *at++ == 0xff ? UINT64_MAX : 0; at < end; at++)
            number = number << 8 | *at;
        return (int64_t)number;
    }
    while (at < end && *at == ' ')
        at++;
    for (; at < end && *at >= '0' && *at <= '7'; at++)
        number = number * 8 + (*at - '0');
    return (int64_t)number;
}

unsigned tar_checksum(const struct tar_block *block)
{
    unsigned sum = 0;
    for (size_t i = 0; i < TAR_BLOCK; i++)
        sum += ((const uint8_t *)block)[i];
    for (size_t i = 0; i < sizeof block->checksum; i++)
        sum += (unsigned)' ' - (uint8_t)block->checksum[i];
    return sum;
}

bool pax_next(struct bytes *records, struct pax_record *out)
{
    const uint8_t *start = records->data;
    size_t len = 0, digits = 0;
    for (; digits < MIN(records->len, 9) && isdigit(start[digits]); digits++)
        len = len * 10 + (start[digits] - '0');
    if (len > records->len || len < digits + sizeof " k=" || start[digits] != ' ' || start[len - 1] != '\n')
        return false;
    const uint8_t *key = start + digits + 1, *end = start + len - 1,
                  *equals = memchr(key, '=', (size_t)(end - key));
    if (!equals)
        return false;
    *out = (struct pax_record){
        {start, len}, {key, (size_t)(equals - key)}, {equals + 1, (size_t)(end - equals - 1)}};
    *records = (struct bytes){start + len, records->len - len};
    return true;
}

bool pax_key_is(const struct pax_record *record, const char *key)
{
    return record->key.len == strlen(key) && memcmp(record->key.data, key, record->key.len) == 0;
}
