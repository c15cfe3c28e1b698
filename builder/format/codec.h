/* Compression, as streams. */
#pragma once

#include "base/pool.h"
#include "base/stream.h"

enum codec {
    CODEC_ZSTD,
    CODEC_GZIP,
    CODEC_NONE,
    CODEC_LOOSE /* no stream at all: see piece.h */
};

/* Names the library and settings: all that decides an encoder's bytes. */
const char *codec_signature(enum codec codec);

/* Decodes zstd, gzip, xz or bzip2, told by the first bytes, of any number of frames. Other data passes as it
 * is. */
struct reader *codec_decoder(struct reader *source);

/* Compresses fixed-size chunks as independent frames on the pool, so the bytes do not depend on the number of
 * threads. writer_finish ends the current frame, and more may be written after it. */
struct writer *codec_encoder(enum codec codec, struct pool *pool, struct writer *out);
/* Appends one block in zlib's format, compressed as for CODEC_GZIP. */
void codec_zlib(struct bytes block, struct buf *out);
