/* SHA-256, as lower-case hex with no "sha256:" in front. */
#pragma once

#include "base/stream.h"

struct sha256 {
    char hex[65];
};

/* A writer that hashes and counts what passes through it to `next`, which may be null. */
struct writer *sha256_writer(struct writer *next);
/* Of all that a sha256_writer has been given so far. */
struct sha256 sha256_writer_digest(const struct writer *hasher);
uint64_t sha256_writer_size(const struct writer *hasher);

struct sha256 sha256_of(struct bytes bytes);
bool sha256_of_file(const char *path, struct sha256 *out, struct error *err);
/* False unless `text` is exactly 64 lower-case hex digits, which also makes it safe as a file name. */
bool sha256_parse(const char *text, struct sha256 *out);
bool sha256_equal(const struct sha256 *a, const struct sha256 *b);
