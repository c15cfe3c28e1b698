/* The content of one layer's files as SquashFS blocks. Parts are cached and are copied end to end into a file
 * system, so a layer is compressed once, however many images and formats hold it. */
#pragma once

#include "piece/tree.h"

/* Smaller files share blocks, called fragments, of at most this size. Reading one file decodes all of its
 * fragment, so they are kept well below a whole block. */
#define SQUASHFS_FRAGMENT (128 * KIB)
/* In a block's size: it is stored as it is. */
#define SQUASHFS_RAW_BLOCK (1U << 24)
/* Parts start at multiples of this, so that a copy can share their disk blocks. */
#define SQUASHFS_ALIGNMENT ((size_t)4096)

struct numbers {
    uint32_t *items;
    size_t len, cap;
};

struct part {
    const struct placement *placement;
    /* One for each of the piece's entries: how many paths of the tree have its content. */
    struct numbers links;

    const char *path; /* Null if no file has any content */
    uint64_t size;
    struct numbers blocks;    /* their sizes */
    struct numbers fragments; /* the block that each is */
    /* For each entry with links: a large file's first block, or a small one's fragment and its place there.
     */
    struct numbers firsts, offsets;
};

struct parts {
    struct part *items;
    size_t len, cap;
};

/* One for each placement. Uses the pool. */
bool parts_make(struct context *ctx, const struct tree *tree, enum codec codec, struct parts *out,
                struct error *err);
