/* Compact records for cudabox's own cache files: varints and length-prefixed bytes. Reading copies nothing.
 */
#pragma once

#include "base/buf.h"

void pack_number(struct buf *out, uint64_t number);
void pack_bytes(struct buf *out, struct bytes bytes);
/* Null is kept as null. */
void pack_text(struct buf *out, const char *text);

/* Reading past the end sets `broken` and gives zeros, so one check after the last field is enough. */
struct unpack {
    struct bytes rest;
    bool broken;
};

uint64_t unpack_number(struct unpack *in);
/* A number of items that follow: never more than the bytes left could hold. */
size_t unpack_count(struct unpack *in);
/* The result points into the input and is followed by a NUL. Its `data` is null if it was packed so. */
struct bytes unpack_bytes(struct unpack *in);
const char *unpack_text(struct unpack *in);
