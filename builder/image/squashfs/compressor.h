/* Compresses the blocks of a SquashFS, each on its own. A compressor belongs to one thread at a time. */
#pragma once

#include "format/codec.h"

/* Part of the key of cached blocks. Raise it with any change to their bytes. */
#define SQUASHFS_FORMAT 2
#define SQUASHFS_BLOCK_LOG 20
#define SQUASHFS_BLOCK ((size_t)1 << SQUASHFS_BLOCK_LOG)

struct compressor;

/* It lasts as long as the arena. */
struct compressor *compressor_new(struct arena *arena, enum codec codec);
/* Gives `block` itself unless compressing makes it shorter. The result lasts until the next call. */
struct bytes compressor_run(struct compressor *self, struct bytes block);
