/* Taking binary formats apart. */
#pragma once

#include "base/macros.h"

#include <endian.h>
#include <string.h>

/* A number of `size` bytes, at most 8. */
static inline uint64_t little_endian(const uint8_t *at, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, at, size);
    return le64toh(number);
}

/* Drops bytes from the front. False, with nothing dropped, if there are too few. */
static inline bool bytes_skip(struct bytes *bytes, size_t count)
{
    if (count > bytes->len)
        return false;
    *bytes = (struct bytes){bytes->data + count, bytes->len - count};
    return true;
}
