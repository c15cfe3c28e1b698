/* The decoding tables of a zstd block's sequences (RFC 8878, sections 3.1.1.3.2 and 4.1). */
#pragma once

#include "base/bytes.h"

#define FSE_LARGEST_ACCURACY 9

/* In the order in which a block describes their tables. */
enum fse_code {
    FSE_LITERALS_LENGTH,
    FSE_OFFSET,
    FSE_MATCH_LENGTH,
    FSE_CODES
};

/* A state stands for `base` plus the next `extra_bits` bits, and leads to state `next` plus `next_bits` bits.
 */
struct fse_state {
    uint32_t base;
    uint16_t next;
    uint8_t extra_bits, next_bits;
};

struct fse_table {
    bool is_known;
    unsigned accuracy; /* it has 2^accuracy states */
    uint64_t largest;  /* of the values that it can give */
    struct fse_state states[1 << FSE_LARGEST_ACCURACY];
};

/* Takes a table in this compression mode off the front of `in`. False if it is malformed, or repeats a table
 * that is not known. */
bool fse_table_read(struct fse_table *table, enum fse_code code, unsigned mode, struct bytes *in);

/* `count` bits, at most 32, from bit `position` on. Those past the end are zeros. */
static inline uint32_t fse_bits(struct bytes in, size_t position, unsigned count)
{
    size_t at = MIN(position / 8, in.len);
    uint64_t word =
        in.len - at >= 8 ? little_endian(in.data + at, 8) : little_endian(in.data + at, in.len - at);
    return (uint32_t)(word >> position % 8 & (((uint64_t)1 << count) - 1));
}

static inline unsigned fse_highest_bit(uint32_t number)
{
    return 31 - (unsigned)__builtin_clz(number);
}
