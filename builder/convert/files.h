/* The recipe's `files`, as pieces that depend only on their names, content and executable bits. */
#pragma once

#include "piece/piece.h"
#include "recipe/recipe.h"

struct files_selection {
    const struct strv *only; /* paths in the image, each of which must select something; null for all */
    struct strv except;      /* paths in the image */
    struct strv excluded_host_paths; /* beyond what convert/local.h always leaves out */
};

/* Appends a piece for each entry of `files` that has anything selected, parents first. */
bool files_convert(struct context *ctx, const struct recipe *recipe, const struct files_selection *selection,
                   enum codec codec, struct pieces *out, struct error *err);
