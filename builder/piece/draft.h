/* Generated files, gathered in memory and then made into a piece that is keyed by its content. */
#pragma once

#include "piece/piece.h"

/* Start from `{.arena = …}`. Paths are inside the image; all is borrowed, root's, and has the constant time.
 */
struct draft {
    struct arena *arena;
    VEC(struct piece_entry) entries;
};

void draft_file(struct draft *draft, const char *path, uint32_t mode, struct bytes content);
void draft_text(struct draft *draft, const char *path, const char *text);
/* `text` is what the link holds. */
void draft_symlink(struct draft *draft, const char *path, const char *text);
/* Parents are implied, so this is for empty folders and for modes other than 0755. */
void draft_folder(struct draft *draft, const char *path, uint32_t mode);

bool draft_to_piece(struct context *ctx, const struct draft *draft, const char *name, enum codec codec,
                    const struct piece **out, struct error *err);
