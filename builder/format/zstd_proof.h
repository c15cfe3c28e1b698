/* Proves that a zstd block decodes to the same bytes in another stream than the one it was made for.
 *
 * RFC 8878, section 3.1.1.3, lists all that a block takes from outside itself: the last Huffman tree, the
 * last three FSE tables, three recent offsets, and earlier output. The first three are tracked here as known
 * to be the same in both streams, or not. A block that uses only known ones has the same literals and
 * sequences in both. What remains is to compare each of its matches with the new stream's own history. */
#pragma once

#include "format/zstd_fse.h"
#include "format/zstd_source.h"

#define ZSTD_PROOF_WINDOW_LOG 23
#define ZSTD_PROOF_WINDOW ((size_t)1 << ZSTD_PROOF_WINDOW_LOG)
/* The new stream's latest bytes are in a ring of this size, each at its position modulo the size. */
#define ZSTD_PROOF_RING (ZSTD_PROOF_WINDOW + 4 * ZSTD_LARGEST_BLOCK)

/* What the decoders of the two streams are known to share. */
struct zstd_proof {
    bool huffman_tree;
    struct fse_table tables[FSE_CODES];
    uint32_t offsets[3];
    uint64_t history; /* how many of their latest bytes */
};

/* Nothing is shared any more. Call it whenever either stream gets a block that the other does not. */
void zstd_proof_reset(struct zstd_proof *proof);

/* Whether `block`, from a frame with this `window`, decodes as it did there if it comes at `position` of the
 * new stream. The ring must hold its bytes already. If so, `proof` moves past it; if not, it is reset. */
bool zstd_proof_extend(struct zstd_proof *proof, const struct zstd_block *block, uint64_t window,
                       const uint8_t *ring, uint64_t position);

bool zstd_proof_has_offsets(const struct zstd_proof *proof);
