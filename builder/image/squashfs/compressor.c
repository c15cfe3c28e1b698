#include "image/squashfs/compressor.h"

#include "base/memory.h"

#include <zstd.h>

struct compressor {
    ZSTD_CCtx *zstd; /* Null for gzip */
    struct buf output;
};

static void close_compressor(void *argument)
{
    struct compressor *self = argument;
    ZSTD_freeCCtx(self->zstd);
    buf_release(&self->output);
}

struct compressor *compressor_new(struct arena *arena, enum codec codec)
{
    struct compressor *self = arena_make(arena, struct compressor);
    arena_defer(arena, close_compressor, self);
    if (codec != CODEC_GZIP)
        self->zstd = memory_check(ZSTD_createCCtx());
    return self;
}

/* On large libraries, level 2 over a whole block beats level 3 over mksquashfs's 128 KiB in size and in
 * speed. */
static int zstd_level(struct bytes block)
{
    return block.len == SQUASHFS_BLOCK ? 2 : 3;
}

struct bytes compressor_run(struct compressor *self, struct bytes block)
{
    struct buf *output = &self->output;
    output->len = 0;
    if (self->zstd) {
        size_t room = ZSTD_compressBound(block.len);
        size_t len = ZSTD_compressCCtx(self->zstd, buf_reserve(output, room), room, block.data, block.len,
                                       zstd_level(block));
        memory_check(ZSTD_isError(len) ? nullptr : output); /* with this much room, only memory can run out */
        output->len = len;
    } else {
        codec_zlib(block, output);
    }
    return output->len < block.len ? buf_bytes(output) : block;
}
