/* From a recipe and its lock to an image whose layers are in the cache. From the bottom up they are: the
 * base; the packages; the toolkit's layout; the recipe's files and steps; and cudabox's own, which change
 * with every edit. */
#pragma once

#include "fetch/fetch.h"
#include "image/image.h"
#include "recipe/lock.h"
#include "steps/secrets.h"

struct assemble_order {
    const struct recipe *recipe;
    const struct lock *lock;
    struct fetcher *fetcher;
    enum codec codec;
    struct strv excluded; /* paths on the host that `files` must not sweep in */
    struct secrets secrets;
};

/* `notes` gains sentences for the report. */
bool assemble_image(struct context *ctx, const struct assemble_order *order, struct image *out,
                    struct strv *notes, struct error *err);
/* Only the packages that are not the base's, and the toolkit's layout. `image` gains settings but no layer.
 */
bool assemble_packages(struct context *ctx, const struct assemble_order *order, struct image *image,
                       struct tree **tree, struct error *err);
/* The base, the packages and the toolkit, with their variables: where a source package is built. `converted`
 * has a piece for each of the lock's packages. */
bool assemble_workshop(struct context *ctx, const struct assemble_order *order,
                       const struct pieces *converted, struct tree **tree, struct map *env,
                       struct error *err);
