#include "image/squashfs/compressor.h"

#include "base/memory.h"

#include <libdeflate.h>
#include <zstd.h>

struct compressor {
    ZSTD_CCtx *zstd;
    struct libdeflate_compressor *zlib;
    struct buf output;
};

static void close_compressor(void *argument)
{
    struct compressor *self = argument;
    ZSTD_freeCCtx(self->zstd);
    libdeflate_free_compressor(self->zlib);
    buf_release(&self->output);
}

struct compressor *compressor_new(struct arena *arena, enum codec codec)
{
    struct compressor *self = arena_make(arena, struct compressor);
    arena_defer(arena, close_compressor, self);
    if (codec == CODEC_GZIP)
        self->zlib = memory_check(libdeflate_alloc_compressor(1));
    else
        self->zstd = memory_check(ZSTD_createCCtx());
    return self;
}

/* On large libraries, level 1 over a whole block beats level 3 over mksquashfs's 128 KiB in size, at well
 * over twice the speed. */
static int zstd_level(struct bytes block)
{
    return block.len == SQUASHFS_BLOCK ? 1 : 3;
}

struct bytes compressor_run(struct compressor *self, struct bytes block)
{
    size_t room = ZSTD_compressBound(block.len), len;
    char *output = buf_reserve(&self->output, room);
    if (self->zstd)
        len = ZSTD_compressCCtx(self->zstd, output, room, block.data, block.len, zstd_level(block));
    else
        len = libdeflate_zlib_compress(self->zlib, block.data, block.len, output, room);
    /* zstd's errors are huge numbers, and libdeflate's is 0. */
    return len && len < block.len ? (struct bytes){(const uint8_t *)output, len} : block;
}
