/* Writes [directories][body][end marker] as one compressed tar file. Pieces, layers and the rootfs tarball
 * all have this shape. */
#pragma once

#include "base/file.h"
#include "piece/piece.h"

/* Sorted by path, so parents come first. */
struct directories {
    struct tar_entry *items;
    size_t len, cap;
};

void directories_sort(struct directories *directories);
/* What `piece.head` is for a blob that starts with them. */
struct sha256 directories_digest(const struct directories *directories);

/* Each writes whole frames. */
bool blob_write_head(struct writer *encoder, const struct directories *directories, struct error *err);
bool blob_write_end(struct writer *encoder, struct error *err);

/* A whole file from the bodies of pieces, which must be of this codec and not foreign. Nothing is decoded.
 * Sets the sizes and offsets in `layout`. */
bool blob_concatenate(struct context *ctx, struct new_file *file, enum codec codec,
                      const struct directories *directories, const struct pieces *pieces,
                      struct piece *layout, struct error *err);

/* Moves a finished file into the cache as the piece's blob, and stores the piece's index. */
bool blob_commit(struct context *ctx, struct new_file *file, struct piece *piece, struct error *err);
