/* Pieces: the unit of conversion, caching and assembly.
 *
 * A piece is one package as compressed tar entries at their final paths (the body), and an index of them. Its
 * blob is [directories][body][end marker], each part in frames of its own. Frames concatenate, so bodies are
 * copied end to end into layers and tarballs without being decoded. A layer is itself a piece.
 *
 * A piece of CODEC_LOOSE is for folders on the host, and never part of an image. It is neither compressed nor
 * hashed: its `blob` is a store (store.h) of read-only files, so it can be shared but not decoded. */
#pragma once

#include "base/context.h"
#include "base/vec.h"
#include "format/codec.h"
#include "format/tar.h"

struct piece_entry {
    struct tar_entry header;
    struct bytes facts;   /* what the audit needs to know of an ELF file; else empty */
    struct bytes content; /* kept for small configuration files (see index.c); else `data` is null */
    size_t original;      /* the index of the file that a hard link shares; else the entry's own */
};

struct piece {
    struct sha256 key;
    const char *name; /* for people: "libcublas 12.9.1.4" */
    enum codec codec;

    const char *blob;
    uint64_t blob_size, body_offset, body_size;
    uint64_t unpacked_size;        /* of its files */
    struct sha256 digest, diff_id; /* of the blob, as it is and decoded */
    struct sha256 head;            /* of the decoded directories part */

    /* Follows OCI's rules when stacked: ".wh." entries delete, and a directory replaces a link. Otherwise a
     * directory entry follows a link, as under dpkg. */
    bool is_layer;
    /* Written by another tool, so it has no separate body. */
    bool is_foreign;

    /* In the body's order. Directory entries are only here and not in the body. */
    VEC(struct piece_entry) entries;
    struct strv notes; /* what its converter wants the report to say */
};

struct pieces {
    const struct piece **items;
    size_t len, cap;
};

/* A key from all that shapes a piece. The codec and cudabox's version are added. */
struct sha256 piece_key(enum codec codec, const char *format, ...) PRINTF_LIKE(2, 3);
/* Appends what tells this piece's content from any other's, whatever its codec or origin: for keys. */
void piece_describe(const struct piece *piece, struct buf *out);
/* Null if it is not in the cache, or damaged. */
const struct piece *piece_load(struct context *ctx, const struct sha256 *key);

/* Decodes the piece and calls `visit` for each entry but the directories, in order. */
bool piece_read(const struct piece *piece,
                bool (*visit)(void *state, const struct piece_entry *entry, struct reader *data,
                              struct error *err),
                void *state, struct error *err);
/* One file's content, with a NUL after it. Decodes the piece up to that file, unless the index has it. */
bool piece_read_file(struct arena *arena, const struct piece *piece, const struct piece_entry *entry,
                     struct bytes *out, struct error *err);
