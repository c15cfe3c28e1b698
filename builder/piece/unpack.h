/* Writes a tree to disk. No other module does.
 *
 * A tree's paths hold no link. Every folder is made first, and nothing is ever opened or replaced once it
 * exists, so no entry can reach outside the destination. Files belong to the user and keep their times and
 * modes, except that set-ID bits are dropped and the owner can always read a file and change a folder.
 * Only plain files, folders and links are needed of the file system. */
#pragma once

#include "piece/tree.h"

struct unpack_options {
    const char *from; /* only what lies below this folder of the tree; null for all */
    /* Makes files hard links to one copy per piece in the cache, so that a piece which was unpacked before
     * costs no space and no decoding. Nobody may write into such files. */
    bool shared;
};

/* `folder` must be empty, and is made if missing. Uses the pool, so call it from the main thread. */
bool unpack_tree(struct context *ctx, const struct tree *tree, const struct unpack_options *options,
                 const char *folder, struct error *err);
/* The same, but `folder` appears whole or not at all. It must be on the cache's file system. If another
 * process gets there first, its folder stays. */
bool unpack_tree_to_cache(struct context *ctx, const struct tree *tree, const struct unpack_options *options,
                          const char *folder, struct error *err);
