#include "format/zstd_proof.h"

#include <string.h>

/* A recent offset is a number, or one of these. */
#define OFFSET_UNKNOWN 0
#define OFFSET_SHARED                                                                                        \
    UINT32_MAX /* not worked out, but the same in both streams and within their shared history */

enum literals_type {
    LITERALS_RAW,
    LITERALS_RLE,
    LITERALS_WITH_TREE,
    LITERALS_TREELESS
};

/* The sequences of a block, which are read from the last bit to the first. */
struct sequences {
    size_t literals, count;
    struct bytes bits;
    size_t bits_left; /* wraps round if too many are read */
};

void zstd_proof_reset(struct zstd_proof *proof)
{
    proof->huffman_tree = false;
    proof->history = 0;
    for (size_t i = 0; i < FSE_CODES; i++)
        proof->tables[i].is_known = false;
    for (size_t i = 0; i < ARRAY_LEN(proof->offsets); i++)
        proof->offsets[i] = OFFSET_UNKNOWN;
}

bool zstd_proof_has_offsets(const struct zstd_proof *proof)
{
    return proof->offsets[0] && proof->offsets[1] && proof->offsets[2];
}

static bool skip_literals(struct zstd_proof *proof, struct bytes *in, size_t *count)
{
    enum literals_type type = fse_bits(*in, 0, 2);
    unsigned format = fse_bits(*in, 2, 2);
    if (type == LITERALS_RAW || type == LITERALS_RLE) {
        unsigned start = format % 2 ? 4 : 3, width = format % 2 ? 8 + 4 * format : 5;
        *count = fse_bits(*in, start, width);
        return bytes_skip(in, (start + width) / 8 + (type == LITERALS_RLE ? 1 : *count));
    }
    unsigned width = 6 + 4 * MAX(format, 1);
    *count = fse_bits(*in, 4, width);
    proof->huffman_tree |= type == LITERALS_WITH_TREE;
    return proof->huffman_tree && bytes_skip(in, (4 + 2 * width) / 8 + fse_bits(*in, 4 + width, width));
}

static bool read_count(struct bytes *in, size_t *count)
{
    uint32_t first = fse_bits(*in, 0, 8);
    size_t size = first < 128 ? 1 : first < 255 ? 2 : 3;
    *count = size == 1   ? first
             : size == 2 ? (first - 128) * 256 + fse_bits(*in, 8, 8)
                         : fse_bits(*in, 8, 16) + 0x7f00;
    /* Decoders disagree about a zero in two bytes. */
    return (*count || size == 1) && bytes_skip(in, size);
}

static bool open_sequences(struct zstd_proof *proof, struct bytes in, struct sequences *out)
{
    if (!skip_literals(proof, &in, &out->literals) || !read_count(&in, &out->count))
        return false;
    if (!out->count)
        return !in.len;
    uint32_t modes = fse_bits(in, 0, 8);
    if (modes & 3 || !bytes_skip(&in, 1))
        return false;
    for (enum fse_code code = 0; code < FSE_CODES; code++)
        if (!fse_table_read(&proof->tables[code], code, modes >> (6 - 2 * code) & 3, &in))
            return false;
    if (!in.len || !in.data[in.len - 1])
        return false;
    out->bits = in;
    out->bits_left = 8 * (in.len - 1) + fse_highest_bit(in.data[in.len - 1]);
    return true;
}

static inline uint32_t take_bits(struct sequences *in, unsigned count)
{
    in->bits_left -= count;
    return fse_bits(in->bits, in->bits_left, count);
}

/* Turns a sequence's offset value into its offset, and makes that the most recent. */
static uint32_t use_offset(uint32_t recent[3], uint32_t value, bool has_literals)
{
    uint32_t index = value - has_literals, offset;
    if (value > 3)
        offset = value - 3;
    else if (index < 3)
        offset = recent[index];
    else
        offset = recent[0] - (recent[0] != OFFSET_UNKNOWN && recent[0] != OFFSET_SHARED);
    if (index >= 2)
        recent[2] = recent[1];
    if (index >= 1)
        recent[1] = recent[0];
    return recent[0] = offset;
}

/* Whether the `len` bytes at `position` repeat those `offset` before them. */
static bool match_holds(const uint8_t *ring, uint64_t position, uint32_t offset, size_t len)
{
    if (offset == OFFSET_SHARED)
        return true;
    if (offset == OFFSET_UNKNOWN || offset > MIN(position, ZSTD_PROOF_WINDOW))
        return false;
    for (size_t part; len; position += part, len -= part) {
        size_t to = position % ZSTD_PROOF_RING, from = (position - offset) % ZSTD_PROOF_RING;
        part = MIN(len, ZSTD_PROOF_RING - MAX(to, from));
        if (memcmp(ring + to, ring + from, part) != 0)
            return false;
    }
    return true;
}

static bool matches_hold(struct zstd_proof *proof, struct sequences in, const uint8_t *ring,
                         uint64_t position, uint64_t end)
{
    const struct fse_table *tables = proof->tables;
    struct fse_state states[FSE_CODES];
    for (size_t code = 0; code < FSE_CODES; code++)
        states[code] = tables[code].states[take_bits(&in, tables[code].accuracy)];

    static const enum fse_code update_order[] = {FSE_LITERALS_LENGTH, FSE_MATCH_LENGTH, FSE_OFFSET};
    while (in.count--) {
        uint32_t value = states[FSE_OFFSET].base + take_bits(&in, states[FSE_OFFSET].extra_bits);
        uint32_t len = states[FSE_MATCH_LENGTH].base + take_bits(&in, states[FSE_MATCH_LENGTH].extra_bits);
        uint32_t literals =
            states[FSE_LITERALS_LENGTH].base + take_bits(&in, states[FSE_LITERALS_LENGTH].extra_bits);
        if (literals > in.literals || position + literals + len > end ||
            !match_holds(ring, position + literals, use_offset(proof->offsets, value, literals), len))
            return false;
        in.literals -= literals;
        position += literals + len;
        for (size_t i = 0; in.count && i < FSE_CODES; i++) {
            struct fse_state *state = &states[update_order[i]];
            *state = tables[update_order[i]].states[state->next + take_bits(&in, state->next_bits)];
        }
    }
    return in.bits_left == 0 && position + in.literals == end;
}

/* Far from any edit, no offset that the block could name leaves the shared history, so its sequences need not
 * be read. This is what makes the splice cheap. */
static bool stays_within(const struct zstd_proof *proof, uint64_t reach)
{
    for (size_t i = 0; i < ARRAY_LEN(proof->offsets); i++)
        if (proof->offsets[i] != OFFSET_SHARED && proof->offsets[i] > reach)
            return false;
    return zstd_proof_has_offsets(proof) && proof->tables[FSE_OFFSET].largest <= reach + 3;
}

static bool compressed_block_holds(struct zstd_proof *proof, const struct zstd_block *block, uint64_t window,
                                   const uint8_t *ring, uint64_t position)
{
    struct sequences sequences = {};
    if (!open_sequences(proof, block->packed, &sequences))
        return false;
    if (!sequences.count)
        return sequences.literals == block->decoded.len;
    if (!stays_within(proof, MIN(proof->history, MIN(window, ZSTD_PROOF_WINDOW))))
        return matches_hold(proof, sequences, ring, position, position + block->decoded.len);
    for (size_t i = 0; i < ARRAY_LEN(proof->offsets); i++)
        proof->offsets[i] = OFFSET_SHARED;
    return true;
}

bool zstd_proof_extend(struct zstd_proof *proof, const struct zstd_block *block, uint64_t window,
                       const uint8_t *ring, uint64_t position)
{
    if (block->type == ZSTD_BLOCK_COMPRESSED &&
        !compressed_block_holds(proof, block, window, ring, position)) {
        zstd_proof_reset(proof);
        return false;
    }
    proof->history += block->decoded.len;
    return true;
}
