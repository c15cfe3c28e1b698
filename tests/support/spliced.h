/* Passes a zstd stream through the splice with seeded edits, for the property test and the fuzzer. */
#pragma once

#include "format/codec.h"
#include "format/splice.h"

#include <stdlib.h>
#include <string.h>

struct edits {
    uint64_t seed;
    size_t spacing; /* about this many bytes lie between two; 0 for no edits */
};

static inline size_t edits_below(struct edits *edits, size_t bound)
{
    edits->seed = edits->seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(edits->seed >> 33) % bound;
}

/* Copies up to `length` bytes to both writers, as the reader lends them. False at the end or at a fault. */
static inline bool edits_copy(struct reader *in, size_t length, size_t most, struct writer *const out[2])
{
    scoped_error struct error err = {};
    for (struct bytes part; length; length -= part.len)
        if (!reader_take(in, MIN(length, most), &part, &err) || !part.len ||
            !writer_write(out[0], part.data, part.len, &err) ||
            !writer_write(out[1], part.data, part.len, &err))
            return false;
    return true;
}

/* Replaces up to 600 bytes by as many, by more or by fewer. */
static inline bool edits_apply(struct edits *edits, struct reader *in, struct writer *const out[2])
{
    scoped_error struct error err = {};
    uint8_t patch[600];
    size_t dropped = edits_below(edits, sizeof patch);
    size_t added = edits_below(edits, 2) ? dropped : edits_below(edits, sizeof patch);
    memset(patch, (int)edits_below(edits, 256), sizeof patch);
    if (!reader_read(in, patch, dropped, &err))
        return false;
    patch[edits_below(edits, MAX(added, 1))] ^= 1;
    return writer_write(out[0], patch, added, &err) && writer_write(out[1], patch, added, &err);
}

/* Fills `plain` with the edited bytes, as far as `packed` decodes and at most about `limit` of them, and
 * `spliced` with the splice's frame. No write is larger than `most`. */
static inline void splice_with_edits(struct bytes packed, struct edits edits, size_t most, size_t limit,
                                     struct buf *plain, struct buf *spliced)
{
    scoped_error struct error err = {};
    scoped_reader struct reader *file = reader_from_bytes(packed);
    struct zstd_source *source = zstd_source_new(file);
    scoped_reader struct reader *in = &source->reader;
    scoped_writer struct writer *to_plain = writer_to_buf(plain);
    scoped_writer struct writer *to_spliced = writer_to_buf(spliced);
    scoped_writer struct writer *splice = splice_encoder(source, to_spliced);
    struct writer *const out[] = {to_plain, splice};
    while (edits_copy(in, edits.spacing ? 1 + edits_below(&edits, 2 * edits.spacing) : limit, most, out) &&
           plain->len < limit && edits_apply(&edits, in, out)) {
    }
    if (!writer_finish(splice, &err))
        abort();
}

/* By a streaming decoder, which holds the frame to the window that it declares. */
static inline bool decodes_to(struct bytes spliced, struct bytes plain)
{
    scoped_error struct error err = {};
    scoped_buf struct buf decoded = {};
    scoped_reader struct reader *file = reader_from_bytes(spliced);
    scoped_reader struct reader *decoder = codec_decoder(file);
    return reader_read_all(decoder, plain.len, &decoded, &err) && decoded.len == plain.len &&
           (!plain.len || memcmp(decoded.data, plain.data, plain.len) == 0);
}
