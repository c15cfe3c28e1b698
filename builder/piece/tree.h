/* An image's file system, in memory: which entry of which piece stands at each path. Symbolic links resolve
 * within the tree, so nothing in a package can reach the host. */
#pragma once

#include "base/map.h"
#include "piece/piece.h"

struct node {
    const char *path; /* with no link in it; "" for the root */
    struct node *parent;
    struct map children; /* a deleted name maps to null */
    /* For a directory that is only implied, `piece` is null and the entry is root's, 0755. */
    const struct piece *piece;
    const struct piece_entry *entry;
};

/* Where a piece's entries went. */
struct placement {
    const struct piece *piece;
    struct node **nodes; /* one for each entry; the node may since have been replaced or deleted */
};

struct tree {
    struct arena *arena;
    struct node *root;
    VEC(struct placement) placements; /* bottom first */
};

struct nodes {
    const struct node **items;
    size_t len, cap;
};

struct tree *tree_new(struct arena *arena);
/* Stacks a piece on top: its entries replace what was there. */
bool tree_add(struct tree *tree, const struct piece *piece, struct error *err);
/* A new tree in `arena` with the pieces of `tree`, and then `pieces`. */
bool tree_extend(struct arena *arena, const struct tree *tree, const struct pieces *pieces, struct tree **out,
                 struct error *err);

/* These take any path, absolute or not, with ".." too, and give null if there is nothing. The first follows a
 * link in the last component; the second gives the link itself. */
const struct node *tree_find(const struct tree *tree, const char *path);
const struct node *tree_find_link(const struct tree *tree, const char *path);
/* Sorted by name. Empty if `node` is null or no directory. */
struct nodes tree_children(struct arena *arena, const struct node *node);
/* Everything below `node`, parents first and sorted by name. Links are not followed. */
struct nodes tree_descendants(struct arena *arena, const struct node *node);

bool node_is(const struct node *node, enum tar_type type);
/* The entry that has the node's size, facts and content: for a hard link, its original. */
const struct piece_entry *node_file(const struct node *node);
/* A file's content with a NUL after it, following links. ERROR_NOT_FOUND if it is missing. */
bool tree_read_file(const struct tree *tree, const char *path, struct bytes *out, struct error *err);

/* Whether an entry of a placement is in the tree as it now stands. */
bool placement_has(const struct placement *placement, size_t index);
/* Decodes one placement and visits those of its files and links that are in the tree, at their resolved
 * paths. A hard link always follows its target. With the tree's directories, all placements make the
 * flattened image, and they may be read in parallel. */
bool placement_read(const struct placement *placement,
                    bool (*visit)(void *state, const struct tar_entry *entry, struct reader *data,
                                  struct error *err),
                    void *state, struct error *err);
