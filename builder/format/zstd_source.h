/* Decodes zstd one block at a time, and shows each block as it was packed (RFC 8878, section 3.1.1). */
#pragma once

#include "base/stream.h"

#define ZSTD_BLOCK_HEADER 3
#define ZSTD_LARGEST_BLOCK (128 * KIB)

enum zstd_block_type {
    ZSTD_BLOCK_RAW,
    ZSTD_BLOCK_RLE,
    ZSTD_BLOCK_COMPRESSED
};

struct zstd_block {
    enum zstd_block_type type;
    struct bytes packed; /* what follows the block's header */
    struct bytes decoded;
};

struct zstd_source {
    struct reader reader;    /* each fill lends all of one block */
    struct zstd_block block; /* that block */
    uint64_t serial; /* one more than the last block's only if this directly follows it in its frame */
    uint64_t window; /* of its frame */
};

/* Release it as a reader. */
struct zstd_source *zstd_source_new(struct reader *packed);

/* The window that a frame with these first bytes declares, or 0 if they start no frame. */
uint64_t zstd_frame_window(struct bytes start);
/* Of the header of a frame whose first five bytes are these. */
size_t zstd_frame_header_size(const uint8_t *start);
/* Of a block whose header is this. `packed` starts right after the header. */
struct zstd_block zstd_block_at(const uint8_t *header);
