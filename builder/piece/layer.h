/* Pieces made from other pieces and from finished layers. */
#pragma once

#include "piece/blob.h"
#include "piece/tree.h"

/* For each placement from `first` up, a piece whose body is exactly what the tree still has of it, at the
 * resolved paths. That is nearly always the placement's own piece; otherwise it is written again, once. */
bool layer_prune(struct context *ctx, const struct tree *tree, size_t first, enum codec codec,
                 struct pieces *out, struct error *err);

/* Joins the bodies of pieces into one layer that starts with `directories`. Safe in pool jobs. */
bool layer_join(struct context *ctx, const char *name, enum codec codec,
                const struct directories *directories, const struct pieces *pieces, const struct piece **out,
                struct error *err);

/* The piece for a layer on disk. `known` has its name, codec, blob, blob_size, digest and diff_id. Unless the
 * cache has seen that layer, it is decoded once, to check both digests and to list its entries. Safe in pool
 * jobs. */
bool layer_open(struct context *ctx, const struct piece *known, const struct piece **out, struct error *err);

/* A directory's header as the tree has it. */
struct tar_entry layer_directory(const struct node *node);
