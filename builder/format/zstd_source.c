#include "format/zstd_source.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <zstd.h>

enum {
    MAGIC_SIZE = 4,
    CHECKSUM_SIZE = 4,
    HAS_CHECKSUM = 0x04,
    SINGLE_SEGMENT = 0x20,
    LAST_BLOCK = 1
};

struct source {
    struct zstd_source shown;
    struct reader *packed;
    ZSTD_DCtx *zstd;
    bool inside_frame, has_checksum;
    uint8_t input[ZSTD_BLOCK_HEADER + ZSTD_LARGEST_BLOCK + CHECKSUM_SIZE];
    /* One byte more than a block: libzstd holds nothing back when it leaves room. */
    uint8_t output[ZSTD_LARGEST_BLOCK + 1];
};

static size_t content_size_length(uint8_t descriptor)
{
    return descriptor >> 6 ? (size_t)1 << (descriptor >> 6) : !!(descriptor & SINGLE_SEGMENT);
}

size_t zstd_frame_header_size(const uint8_t *start)
{
    uint8_t descriptor = start[MAGIC_SIZE];
    size_t dictionary_id_length = ((size_t)1 << (descriptor & 3)) / 2;
    return MAGIC_SIZE + 1 + !(descriptor & SINGLE_SEGMENT) + dictionary_id_length +
           content_size_length(descriptor);
}

uint64_t zstd_frame_window(struct bytes start)
{
    if (start.len <= MAGIC_SIZE || little_endian(start.data, MAGIC_SIZE) != ZSTD_MAGICNUMBER ||
        start.len < zstd_frame_header_size(start.data))
        return 0;
    if (start.data[MAGIC_SIZE] & SINGLE_SEGMENT)
        return ZSTD_getFrameContentSize(start.data, start.len);
    uint8_t window = start.data[MAGIC_SIZE + 1];
    return (uint64_t)(8 + (window & 7)) << (7 + (window >> 3));
}

struct zstd_block zstd_block_at(const uint8_t *header)
{
    uint64_t fields = little_endian(header, ZSTD_BLOCK_HEADER);
    enum zstd_block_type type = fields >> 1 & 3;
    return (struct zstd_block){type, {header + ZSTD_BLOCK_HEADER, type == ZSTD_BLOCK_RLE ? 1 : fields >> 3}};
}

static bool damaged(struct error *err, const char *why)
{
    return error_set(err, ERROR_INTEGRITY, "the compressed data is damaged: %s", why);
}

/* Gives libzstd the first `len` bytes of the input, which end where a header or a block does. */
static bool decode(struct source *self, size_t len, struct error *err)
{
    ZSTD_inBuffer input = {self->input, len, 0};
    ZSTD_outBuffer output = {self->output, sizeof self->output, 0};
    size_t status = ZSTD_decompressStream(self->zstd, &output, &input);
    if (ZSTD_isError(status))
        return damaged(err, ZSTD_getErrorName(status));
    if (input.pos < len || output.pos == output.size)
        return damaged(err, "a block is too large");
    self->shown.block.decoded = (struct bytes){self->output, output.pos};
    self->shown.serial++;
    self->inside_frame = status != 0;
    return true;
}

static bool read_frame_header(struct source *self, struct error *err)
{
    uint8_t *header = self->input;
    if (!reader_read(self->packed, header, MAGIC_SIZE, err))
        return false;
    uint64_t magic = little_endian(header, MAGIC_SIZE);
    if ((magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
        return reader_read(self->packed, header, sizeof(uint32_t), err) &&
               reader_copy(self->packed, little_endian(header, sizeof(uint32_t)), nullptr, err);
    if (magic != ZSTD_MAGICNUMBER)
        return damaged(err, "it is not in the zstd format");

    if (!reader_read(self->packed, header + MAGIC_SIZE, 1, err))
        return false;
    size_t size = zstd_frame_header_size(header);
    if (!reader_read(self->packed, header + MAGIC_SIZE + 1, size - MAGIC_SIZE - 1, err))
        return false;
    self->has_checksum = header[MAGIC_SIZE] & HAS_CHECKSUM;
    self->shown.window = zstd_frame_window((struct bytes){header, size});
    return decode(self, size, err);
}

static bool read_block(struct source *self, struct error *err)
{
    if (!reader_read(self->packed, self->input, ZSTD_BLOCK_HEADER, err))
        return false;
    self->shown.block = zstd_block_at(self->input);
    size_t len = self->shown.block.packed.len;
    if (len > ZSTD_LARGEST_BLOCK)
        return damaged(err, "a block is too large");
    if (self->input[0] & LAST_BLOCK && self->has_checksum)
        len += CHECKSUM_SIZE;
    if (!reader_read(self->packed, self->input + ZSTD_BLOCK_HEADER, len, err) ||
        !decode(self, ZSTD_BLOCK_HEADER + len, err))
        return false;
    self->shown.reader.window = self->shown.block.decoded;
    return true;
}

static bool fill_with_block(struct reader *reader, struct error *err)
{
    struct source *self = (struct source *)reader;
    while (!reader->window.len) {
        struct bytes nothing;
        if (!reader_take(self->packed, 0, &nothing, err))
            return false;
        if (!self->inside_frame && !self->packed->window.len)
            return true;
        if (!(self->inside_frame ? read_block(self, err) : read_frame_header(self, err)))
            return false;
    }
    return true;
}

static void close_source(struct reader *reader)
{
    ZSTD_freeDCtx(((struct source *)reader)->zstd);
}

struct zstd_source *zstd_source_new(struct reader *packed)
{
    struct source *self = memory_alloc(sizeof *self);
    self->shown.reader = (struct reader){.fill = fill_with_block, .close = close_source};
    self->packed = packed;
    self->zstd = memory_check(ZSTD_createDCtx());
    return &self->shown;
}
