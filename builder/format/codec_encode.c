#include "format/codec.h"

#include "base/memory.h"

#include <isa-l.h>
#include <zstd.h>

#define ISAL_VERSION_STRING ZSTD_EXPAND_AND_QUOTE(ISAL_MAJOR_VERSION.ISAL_MINOR_VERSION.ISAL_PATCH_VERSION)

struct chunk {
    struct task task;
    struct chunk *next;
    struct buf input, output;
};

struct encoder {
    struct writer writer;
    enum codec codec;
    struct pool *pool;
    struct writer *out;
    struct chunk *filling;
    struct chunk *forked; /* oldest first */
    unsigned forked_count;
    struct chunk *spare; /* written out, and kept for its buffers */
};

static void compress_zstd(struct task *task)
{
    struct chunk *chunk = (struct chunk *)task;
    ZSTD_CCtx *zstd = memory_check(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 3);
    /* CUDA libraries repeat each kernel for every architecture, megabytes apart. */
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_enableLongDistanceMatching, chunk->input.len > 2 * MIB);
    size_t room = ZSTD_compressBound(chunk->input.len);
    size_t len =
        ZSTD_compress2(zstd, buf_reserve(&chunk->output, room), room, chunk->input.data, chunk->input.len);
    memory_check(ZSTD_isError(len) ? nullptr : zstd); /* with this much room, only memory can run out */
    chunk->output.len = len;
    ZSTD_freeCCtx(zstd);
}

/* Level 2 gives the same bytes with SSE 4.2, AVX2 and AVX-512. Level 3 does not. */
static void deflate(struct bytes input, uint16_t wrapper, struct buf *output)
{
    scoped_free struct isal_zstream *gzip = memory_alloc(sizeof *gzip + ISAL_DEF_LVL2_DEFAULT);
    isal_deflate_stateless_init(gzip);
    gzip->level = 2;
    gzip->level_buf = (uint8_t *)(gzip + 1);
    gzip->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
    gzip->gzip_flag = wrapper;
    gzip->end_of_stream = true;
    gzip->next_in = (uint8_t *)input.data;
    gzip->avail_in = (uint32_t)input.len;
    gzip->avail_out = gzip->avail_in + KIB; /* what does not shrink is stored */
    gzip->next_out = (uint8_t *)buf_reserve(output, gzip->avail_out);
    memory_check(isal_deflate_stateless(gzip) == COMP_OK ? gzip : nullptr);
    output->len += gzip->total_out;
}

static void compress_gzip(struct task *task)
{
    struct chunk *chunk = (struct chunk *)task;
    deflate(buf_bytes(&chunk->input), IGZIP_GZIP, &chunk->output);
}

void codec_zlib(struct bytes block, struct buf *out)
{
    deflate(block, IGZIP_ZLIB, out);
}

static const struct {
    const char *signature;
    size_t chunk_size;
} codecs[] = {
    [CODEC_ZSTD] = {"zstd " ZSTD_VERSION_STRING " -3 long 16M", 16 * MIB},
    [CODEC_GZIP] = {"isa-l " ISAL_VERSION_STRING " -2 2M", 2 * MIB},
    [CODEC_NONE] = {"none"},
    [CODEC_LOOSE] = {"loose"},
};

const char *codec_signature(enum codec codec)
{
    return codecs[codec].signature;
}

static void free_chunk(struct chunk *chunk)
{
    if (chunk) {
        buf_release(&chunk->input);
        buf_release(&chunk->output);
        free(chunk);
    }
}

/* Waits for the oldest chunk, which becomes the spare. */
static const struct chunk *join_oldest(struct encoder *self)
{
    struct chunk *oldest = self->forked;
    pool_join(self->pool, &oldest->task);
    self->forked = oldest->next;
    self->forked_count--;
    free_chunk(self->spare);
    return self->spare = oldest;
}

/* Writes out the chunks that are ready, and waits until at most `most_forked` are left. */
static bool write_chunks(struct encoder *self, unsigned most_forked, struct error *err)
{
    while (self->forked &&
           (self->forked_count > most_forked || pool_is_done(self->pool, &self->forked->task))) {
        const struct chunk *chunk = join_oldest(self);
        if (!writer_write(self->out, chunk->output.data, chunk->output.len, err))
            return false;
    }
    return true;
}

static void start_chunk(struct encoder *self)
{
    self->filling = self->spare ? self->spare : memory_alloc(sizeof *self->filling);
    self->spare = nullptr;
    self->filling->task.run = self->codec == CODEC_GZIP ? compress_gzip : compress_zstd;
    self->filling->next = nullptr;
    self->filling->input.len = self->filling->output.len = 0;
}

static void fork_chunk(struct encoder *self)
{
    struct chunk **last = &self->forked;
    while (*last)
        last = &(*last)->next;
    *last = self->filling;
    self->filling = nullptr;
    self->forked_count++;
    pool_fork(self->pool, &(*last)->task);
}

static bool encode(struct writer *writer, struct bytes data, struct error *err)
{
    struct encoder *self = (struct encoder *)writer;
    size_t chunk_size = codecs[self->codec].chunk_size;
    for (size_t done = 0, len; done < data.len; done += len) {
        if (!self->filling)
            start_chunk(self);
        struct buf *input = &self->filling->input;
        len = MIN(data.len - done, chunk_size - input->len);
        buf_add(input, data.data + done, len);
        if (input->len == chunk_size) {
            fork_chunk(self);
            if (!write_chunks(self, pool_threads(self->pool) + 1, err))
                return false;
        }
    }
    return true;
}

static bool finish_encoder(struct writer *writer, struct error *err)
{
    struct encoder *self = (struct encoder *)writer;
    if (self->filling)
        fork_chunk(self);
    return write_chunks(self, 0, err);
}

static void close_encoder(struct writer *writer)
{
    struct encoder *self = (struct encoder *)writer;
    while (self->forked)
        join_oldest(self);
    free_chunk(self->filling);
    free_chunk(self->spare);
}

struct writer *codec_encoder(enum codec codec, struct pool *pool, struct writer *out)
{
    struct encoder *self = memory_alloc(sizeof *self);
    *self = (struct encoder){{encode, finish_encoder, close_encoder}, codec, pool, out};
    return &self->writer;
}
