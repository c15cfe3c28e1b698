#include "format/codec.h"

#include "base/interrupt.h"
#include "base/memory.h"

#include <archive.h>
#include <string.h>
#include <zstd.h>

#define OUTPUT_SIZE (256 * KIB)

/* zstd carries nearly all of the bytes, so it is decoded directly. libarchive does the other formats. */
struct decoder {
    struct reader reader;
    struct reader *source;

    ZSTD_DCtx *zstd;
    ZSTD_inBuffer input;
    void *output;
    bool inside_frame, output_was_full;

    struct archive *archive;
    struct error source_error;
};

static bool cannot_decode(struct error *err, const char *why)
{
    return error_set(err, ERROR_INTEGRITY, "the compressed data is damaged: %s",
                     why ? why : "no reason given");
}

static bool fill_from_zstd(struct reader *reader, struct error *err)
{
    struct decoder *self = (struct decoder *)reader;
    ZSTD_outBuffer output = {self->output, OUTPUT_SIZE, 0};
    while (output.pos == 0) {
        if (self->input.pos == self->input.size && !(self->output_was_full && self->inside_frame)) {
            struct bytes more;
            if (!reader_take(self->source, TO_THE_END, &more, err))
                return false;
            if (!more.len)
                return !self->inside_frame || cannot_decode(err, "it ends too early");
            self->input = (ZSTD_inBuffer){more.data, more.len, 0};
        }
        size_t left = ZSTD_decompressStream(self->zstd, &output, &self->input);
        if (ZSTD_isError(left))
            return cannot_decode(err, ZSTD_getErrorName(left));
        self->inside_frame = left != 0;
        self->output_was_full = output.pos == output.size;
    }
    reader->window = (struct bytes){self->output, output.pos};
    return interrupt_check(err);
}

static la_ssize_t feed_archive(struct archive *archive, void *argument, const void **data)
{
    (void)archive;
    struct decoder *self = argument;
    struct bytes more;
    if (!reader_take(self->source, TO_THE_END, &more, &self->source_error))
        return ARCHIVE_FATAL;
    *data = more.data;
    return (la_ssize_t)more.len;
}

static bool archive_failed(struct decoder *self, struct error *err)
{
    return self->source_error.kind ? error_move(err, &self->source_error)
                                   : cannot_decode(err, archive_error_string(self->archive));
}

static bool fill_from_archive(struct reader *reader, struct error *err)
{
    struct decoder *self = (struct decoder *)reader;
    const void *data = nullptr;
    size_t len = 0;
    la_int64_t offset;
    int status = archive_read_data_block(self->archive, &data, &len, &offset);
    if (status < ARCHIVE_OK)
        return archive_failed(self, err);
    reader->window = (struct bytes){data, status == ARCHIVE_EOF ? 0 : len};
    return interrupt_check(err);
}

static bool open_archive(struct decoder *self, struct error *err)
{
    self->archive = memory_check(archive_read_new());
    archive_read_support_filter_bzip2(self->archive);
    archive_read_support_filter_gzip(self->archive);
    archive_read_support_filter_xz(self->archive);
    archive_read_support_filter_zstd(self->archive);
    archive_read_support_format_raw(self->archive);
    archive_read_support_format_empty(self->archive);
    struct archive_entry *entry;
    if (archive_read_open(self->archive, self, nullptr, feed_archive, nullptr) < ARCHIVE_OK)
        return archive_failed(self, err);
    int status = archive_read_next_header(self->archive, &entry);
    if (status == ARCHIVE_EOF)
        return true;
    self->reader.fill = fill_from_archive;
    return status < ARCHIVE_OK ? archive_failed(self, err) : fill_from_archive(&self->reader, err);
}

static bool fill_first(struct reader *reader, struct error *err)
{
    static const uint8_t zstd_magic[] = {0x28, 0xb5, 0x2f, 0xfd};
    struct decoder *self = (struct decoder *)reader;
    struct bytes nothing;
    if (self->archive) /* it held no data */
        return true;
    if (!reader_take(self->source, 0, &nothing, err))
        return false;
    const struct bytes *start = &self->source->window;
    if (start->len < sizeof zstd_magic || memcmp(start->data, zstd_magic, sizeof zstd_magic) != 0)
        return open_archive(self, err);
    self->zstd = memory_check(ZSTD_createDCtx());
    self->output = memory_resize(nullptr, OUTPUT_SIZE);
    reader->fill = fill_from_zstd;
    return fill_from_zstd(reader, err);
}

static void close_decoder(struct reader *reader)
{
    struct decoder *self = (struct decoder *)reader;
    ZSTD_freeDCtx(self->zstd);
    free(self->output);
    archive_read_free(self->archive);
    error_clear(&self->source_error);
}

struct reader *codec_decoder(struct reader *source)
{
    struct decoder *self = memory_alloc(sizeof *self);
    self->reader = (struct reader){.fill = fill_first, .close = close_decoder};
    self->source = source;
    return &self->reader;
}
