/* A piece's index: gathered as its entries stream past, and kept in the cache. For use inside piece/. */
#pragma once

#include "base/map.h"
#include "piece/piece.h"

struct indexer {
    struct arena *arena;
    struct piece *piece;
    uint64_t packed_size; /* as in a piece_order */
    struct map positions; /* path → index of its latest entry, plus one */
};

/* Whether an entry of this type has a place in a body. */
bool index_wants(enum tar_type type);
/* Checks an entry against the limits and lists it. Its content passes on to `out`, which may be null. */
bool index_add(struct indexer *indexer, const struct tar_entry *entry, struct reader *data,
               struct writer *out, struct error *err);

bool index_store(struct context *ctx, const struct piece *piece, struct error *err);
/* Null if there is none. Its blob is not looked at. */
struct piece *index_load(struct context *ctx, const struct sha256 *key);
