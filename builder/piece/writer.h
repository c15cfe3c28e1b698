/* Making pieces. A converter only says which entries there are: compression, digests, the index, the audit's
 * facts, the limits and the cache are all here, so that no format can skip them. */
#pragma once

#include "piece/piece.h"

struct piece_writer;

struct piece_order {
    struct sha256 key;
    const char *name;
    enum codec codec;
    bool is_layer;
    uint64_t packed_size; /* of its input, against which expansion is limited; 0 for the user's own files */
    bool (*produce)(struct piece_writer *writer, void *state, struct error *err);
    void *state;
};

/* Gives the cached piece, or has it produced. Safe in pool jobs. */
bool piece_make(struct context *ctx, const struct piece_order *order, const struct piece **out,
                struct error *err);

/* Optional, and before any entry: the paths that will follow. Their parents then head the blob, and a large
 * piece becomes a layer by a link instead of a copy. A wrong list costs only that. */
bool piece_announce(struct piece_writer *writer, const struct strv *paths, struct error *err);

/* As codec_decoder, for a tar archive that is mostly large files, which will be added straight from it. Where
 * it can, the piece then keeps the archive's own compressed blocks (splice.h). The reader is the writer's. */
bool piece_decode(struct piece_writer *writer, struct reader *packed, struct reader **decoded,
                  struct error *err);

/* Strings are copied. `data` holds a file's content and is otherwise null. A hard link must follow its
 * target. Device nodes and FIFOs are left out, with a note. Of two entries with one path, the later counts.
 */
bool piece_add(struct piece_writer *writer, const struct tar_entry *entry, struct reader *data,
               struct error *err);
/* The same with the entry's header already encoded. */
bool piece_add_encoded(struct piece_writer *writer, const struct tar_entry *entry, struct bytes header,
                       struct reader *data, struct error *err);
/* A generated file: root's, with the constant time. */
bool piece_add_file(struct piece_writer *writer, const char *path, uint32_t mode, struct bytes content,
                    struct error *err);
void piece_note(struct piece_writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);
