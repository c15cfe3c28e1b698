#include "base/sha256.h"

#include "base/file.h"
#include "base/memory.h"

#include <string.h>
/* The direct interface runs the same assembly as EVP, without loading providers at start-up. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

static const char hex_digits[] = "0123456789abcdef";

struct hasher {
    struct writer writer;
    struct writer *next;
    SHA256_CTX state;
    uint64_t size;
};

static struct sha256 conclude(SHA256_CTX state)
{
    uint8_t raw[SHA256_DIGEST_LENGTH];
    SHA256_Final(raw, &state);
    struct sha256 digest = {};
    for (size_t i = 0; i < sizeof raw; i++) {
        digest.hex[2 * i] = hex_digits[raw[i] >> 4];
        digest.hex[2 * i + 1] = hex_digits[raw[i] & 15];
    }
    return digest;
}

static bool hash_and_pass(struct writer *writer, struct bytes data, struct error *err)
{
    struct hasher *self = (struct hasher *)writer;
    SHA256_Update(&self->state, data.data, data.len);
    self->size += data.len;
    return !self->next || self->next->write(self->next, data, err);
}

struct writer *sha256_writer(struct writer *next)
{
    struct hasher *self = memory_alloc(sizeof *self);
    *self = (struct hasher){.writer.write = hash_and_pass, .next = next};
    SHA256_Init(&self->state);
    return &self->writer;
}

struct sha256 sha256_writer_digest(const struct writer *hasher)
{
    return conclude(((const struct hasher *)hasher)->state);
}

uint64_t sha256_writer_size(const struct writer *hasher)
{
    return ((const struct hasher *)hasher)->size;
}

struct sha256 sha256_of(struct bytes bytes)
{
    SHA256_CTX state;
    SHA256_Init(&state);
    SHA256_Update(&state, bytes.data, bytes.len);
    return conclude(state);
}

bool sha256_of_file(const char *path, struct sha256 *out, struct error *err)
{
    scoped_writer struct writer *hasher = sha256_writer(nullptr);
    if (!file_copy_to(path, hasher, err))
        return false;
    *out = sha256_writer_digest(hasher);
    return true;
}

bool sha256_parse(const char *text, struct sha256 *out)
{
    if (!text || strlen(text) != sizeof out->hex - 1 || text[strspn(text, hex_digits)] != '\0')
        return false;
    memcpy(out->hex, text, sizeof out->hex);
    return true;
}

bool sha256_equal(const struct sha256 *a, const struct sha256 *b)
{
    return strcmp(a->hex, b->hex) == 0;
}
