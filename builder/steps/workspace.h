/* A tree on disk for one step, and the way back from the disk to a piece. */
#pragma once

#include "piece/writer.h"
#include "steps/owners.h"
#include "steps/step.h"

struct workspace {
    struct arena *arena;
    const struct step *step;
    const char *root;
    struct owners owners;
    const struct tree *expected; /* what is no change */
    struct map stamps;           /* path → the struct stat of each file as it was unpacked */
    time_t started;
};

/* The folder is removed with the arena. */
bool workspace_open(struct context *ctx, struct arena *arena, const struct tree *tree,
                    const struct step *step, struct workspace *out, struct error *err);
/* Writes how the folder now differs: deletions first, and then the rest in the order of the paths. */
bool workspace_capture(const struct workspace *workspace, struct piece_writer *writer, struct error *err);
