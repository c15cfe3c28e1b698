/* The splice: a zstd encoder for data that is mostly another zstd stream's, which keeps that stream's blocks
 * instead of compressing their bytes again.
 *
 * Read from a zstd_source and write anything at all to the splice. A block is kept if its bytes come back
 * whole and in order, as the source lent them, and if zstd_proof.h shows that it still decodes to them. All
 * else is compressed afresh. The output depends only on the source and on what is written, not on how it is
 * split. */
#pragma once

#include "format/zstd_source.h"

/* Whether a stream with these first bytes can have most of its blocks kept. */
bool splice_suits(struct bytes start);

/* writer_finish ends the frame, and nothing may follow. `source` is borrowed until the last write. */
struct writer *splice_encoder(const struct zstd_source *source, struct writer *out);
