#include "format/splice.h"

#include "base/memory.h"
#include "format/zstd_proof.h"

#include <string.h>
#include <zstd.h>

#define FRESH_WINDOW_LOG 21
#define FRESH_BLOCK (64 * KIB) /* libzstd cuts none of this size in two */
#define FIRST_BLOCK (1 * KIB)
#define OUTPUT_SIZE (256 * KIB)

struct splice {
    struct writer writer;
    const struct zstd_source *source;
    struct writer *out;
    struct buf output;

    /* The ring holds what was written. Its bytes before `encoded` are in the output. */
    uint8_t *ring;
    uint64_t encoded, written;
    /* The last `returned` bytes written are the first of the source's block `serial`. */
    uint64_t serial;
    size_t returned;
    /* The last block that was kept: its serial, and where it ends. */
    uint64_t last_kept, kept_end;
    struct zstd_proof kept;

    /* libzstd believes that it writes a frame of its own, so its blocks need the same proof as the source's.
     */
    ZSTD_CCtx *zstd;
    bool inside_fresh_frame;
    struct zstd_proof fresh;
    uint8_t fresh_output[2 * FRESH_BLOCK];
};

bool splice_suits(struct bytes start)
{
    uint64_t window = zstd_frame_window(start);
    return window && window <= ZSTD_PROOF_WINDOW;
}

static void add_block(struct splice *self, const struct zstd_block *block)
{
    size_t size = block->type == ZSTD_BLOCK_RLE ? block->decoded.len : block->packed.len;
    size_t fields = size << 3 | block->type << 1;
    const uint8_t header[ZSTD_BLOCK_HEADER] = {fields & 255, fields >> 8 & 255, fields >> 16 & 255};
    buf_add(&self->output, header, sizeof header);
    buf_add(&self->output, block->packed.data, block->packed.len);
    self->encoded += block->decoded.len;
}

static void leave_fresh_frame(struct splice *self)
{
    if (self->inside_fresh_frame)
        ZSTD_CCtx_reset(self->zstd, ZSTD_reset_session_only);
    self->inside_fresh_frame = false;
    zstd_proof_reset(&self->fresh);
}

static bool compress_block(struct splice *self, struct bytes data, struct zstd_block *out)
{
    ZSTD_inBuffer input = {data.data, data.len, 0};
    ZSTD_outBuffer output = {self->fresh_output, sizeof self->fresh_output, 0};
    size_t unflushed = ZSTD_compressStream2(self->zstd, &output, &input, ZSTD_e_flush);
    size_t start = self->inside_fresh_frame ? 0 : zstd_frame_header_size(self->fresh_output);
    self->inside_fresh_frame = true;
    *out = zstd_block_at(self->fresh_output + start);
    out->decoded = data;
    return !unflushed && output.pos == start + ZSTD_BLOCK_HEADER + out->packed.len &&
           zstd_proof_extend(&self->fresh, out, 1 << FRESH_WINDOW_LOG, self->ring, self->encoded);
}

/* These two kinds of block depend on nothing. */
static struct zstd_block plain_block(struct bytes data)
{
    bool is_run = memcmp(data.data, data.data + 1, data.len - 1) == 0;
    return (struct zstd_block){
        is_run ? ZSTD_BLOCK_RLE : ZSTD_BLOCK_RAW, {data.data, is_run ? 1 : data.len}, data};
}

/* Encodes the bytes before `end`: all of them, or only as many as make whole blocks. */
static void encode_afresh(struct splice *self, uint64_t end, bool all)
{
    while (self->encoded < end) {
        /* A new frame may lean on its initial offsets and lose the block, so its first blocks are small. */
        size_t at = self->encoded % ZSTD_PROOF_RING;
        size_t len =
            MIN(zstd_proof_has_offsets(&self->fresh) ? FRESH_BLOCK : FIRST_BLOCK, ZSTD_PROOF_RING - at);
        if (self->encoded + len > end && !all)
            return;
        struct bytes data = {self->ring + at, MIN(len, end - self->encoded)};
        struct zstd_block block;
        if (!compress_block(self, data, &block)) {
            leave_fresh_frame(self);
            block = plain_block(data);
        }
        add_block(self, &block);
    }
}

/* The source's block has just come back whole. */
static void try_to_keep(struct splice *self)
{
    const struct zstd_source *source = self->source;
    uint64_t start = self->written - source->block.decoded.len;
    if (self->kept_end != start || source->serial != self->last_kept + 1)
        zstd_proof_reset(&self->kept);
    if (zstd_proof_extend(&self->kept, &source->block, source->window, self->ring, start)) {
        encode_afresh(self, start, true);
        leave_fresh_frame(self);
        add_block(self, &source->block);
        self->last_kept = source->serial;
        self->kept_end = self->written;
    }
}

/* Notes whether `data`, just written, is the next part of the source's block. */
static void follow_source(struct splice *self, struct bytes data)
{
    struct bytes block = self->source->block.decoded;
    if (data.data == block.data) {
        self->serial = self->source->serial;
        self->returned = 0;
    }
    bool continues = self->serial == self->source->serial && self->returned + data.len <= block.len &&
                     data.data == block.data + self->returned;
    self->returned = continues ? self->returned + data.len : 0;
    if (continues && self->returned == block.len) {
        try_to_keep(self);
        self->returned = 0;
    }
}

static void add_to_ring(struct splice *self, struct bytes data)
{
    size_t at = self->written % ZSTD_PROOF_RING, first = MIN(data.len, ZSTD_PROOF_RING - at);
    memcpy(self->ring + at, data.data, first);
    memcpy(self->ring, data.data + first, data.len - first);
    self->written += data.len;
}

static bool flush_output(struct splice *self, struct error *err)
{
    size_t len = self->output.len;
    self->output.len = 0;
    return writer_write(self->out, self->output.data, len, err);
}

static bool write_spliced(struct writer *writer, struct bytes data, struct error *err)
{
    struct splice *self = (struct splice *)writer;
    for (struct bytes part; data.len; bytes_skip(&data, part.len)) {
        part = (struct bytes){data.data, MIN(data.len, ZSTD_LARGEST_BLOCK)};
        add_to_ring(self, part);
        follow_source(self, part);
        encode_afresh(self, self->written - self->returned, false);
        if (self->output.len >= OUTPUT_SIZE && !flush_output(self, err))
            return false;
    }
    return true;
}

static bool finish_splice(struct writer *writer, struct error *err)
{
    static const uint8_t empty_last_block[ZSTD_BLOCK_HEADER] = {1};
    struct splice *self = (struct splice *)writer;
    encode_afresh(self, self->written, true);
    buf_add(&self->output, empty_last_block, sizeof empty_last_block);
    return flush_output(self, err);
}

static void close_splice(struct writer *writer)
{
    struct splice *self = (struct splice *)writer;
    ZSTD_freeCCtx(self->zstd);
    buf_release(&self->output);
    free(self->ring);
}

struct writer *splice_encoder(const struct zstd_source *source, struct writer *out)
{
    static const uint8_t frame_header[] = {0x28, 0xb5, 0x2f, 0xfd, 0, (ZSTD_PROOF_WINDOW_LOG - 10) << 3};
    struct splice *self = memory_alloc(sizeof *self);
    self->writer = (struct writer){write_spliced, finish_splice, close_splice};
    self->source = source;
    self->out = out;
    self->ring = memory_resize(nullptr, ZSTD_PROOF_RING);
    self->zstd = memory_check(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(self->zstd, ZSTD_c_compressionLevel, 3);
    ZSTD_CCtx_setParameter(self->zstd, ZSTD_c_windowLog, FRESH_WINDOW_LOG);
    buf_add(&self->output, frame_header, sizeof frame_header);
    return &self->writer;
}
