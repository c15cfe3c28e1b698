/* Runs a command in a tree, and gives what it changed as a cached piece.
 *
 * The command is root in a sandbox, with nothing of the user's but what the step lends it. Its piece is a
 * layer: it holds deletions, and the owners and modes that the command asked for. Call these from the main
 * thread. */
#pragma once

#include "engine/sandbox.h"
#include "piece/tree.h"
#include "steps/secrets.h"

struct step {
    const char *name; /* for people, and the piece's */
    const char *arch; /* the tree's, which must be this machine's */
    enum codec codec;

    /* With the tree's content, these make the cache key. */
    struct strv argv;
    const struct map *env; /* on top of HOME, PATH and SOURCE_DATE_EPOCH; may be null */
    const char *folder;    /* made if missing; null for the root */
    const char *inputs; /* names whatever else decides the result, such as the mounts' content; may be null */
    /* Files that the command writes get the constant time plus this many minutes, so that make and Python can
     * tell a later step's from an earlier one's. */
    unsigned ordinal;
    /* For a package manager: the changes are taken against the tree with these pieces on top, and a file that
     * has its piece's size and time is its piece's. May be null. */
    const struct pieces *installs;

    struct mounts mounts;
    struct secrets secrets; /* a step that copies one into the tree fails */
    bool uses_network;      /* unless the context is offline */
    bool shows_output;      /* as it comes; a failure quotes its end in any case */
    /* Whether to disregard a change to this path of the image, or below it. May be null. */
    bool (*ignores)(const char *path, const char *host_path);
};

/* For callers whose mounts are costly to prepare. */
bool step_is_cached(struct context *ctx, const struct tree *tree, const struct step *step);
bool step_run(struct context *ctx, const struct tree *tree, const struct step *step, const struct piece **out,
              struct error *err);
