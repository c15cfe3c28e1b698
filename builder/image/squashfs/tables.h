/* All of a SquashFS 4.0 but its files' content: the superblock, inodes, directories, fragments and owners. */
#pragma once

#include "image/squashfs/part.h"

/* The file system is `head`, then each part, then `tail`. */
struct squashfs_tables {
    struct bytes head, tail;
};

bool squashfs_tables(struct arena *arena, const struct tree *tree, const struct parts *parts,
                     enum codec codec, struct squashfs_tables *out, struct error *err);
