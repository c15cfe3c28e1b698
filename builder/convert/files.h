/* The recipe's `files`, as pieces that depend only on their names, content and executable bits. */
#pragma once

#include "piece/piece.h"
#include "recipe/recipe.h"

/* Appends a piece for each entry of `files`, parents first. `only` limits them to some paths in the image and
 * is NULL for all. Folders are taken without .git, the cache, `excluded_host_paths` and what .dockerignore
 * names. */
bool files_convert(struct context *ctx, const struct recipe *recipe, const struct strv *only,
                   const struct strv *excluded_host_paths, enum codec codec, struct pieces *out,
                   struct error *err);
