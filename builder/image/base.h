/* Someone else's image as a recipe's `base`: docker://REF, or oci:DIR[:TAG] relative to the recipe. */
#pragma once

#include "fetch/fetch.h"
#include "image/image.h"

bool base_is_image(const char *base);

struct base_pin {
    const char *name;  /* the recipe's, with "@sha256:" and the digest of the image for its `arch` */
    const char *glibc; /* major.minor */
};

/* Downloads the base, since only its files tell its glibc. `earlier` is what a lock had, or null; it stays if
 * the recipe still names that base. */
bool base_pin(struct context *ctx, struct fetcher *fetcher, const struct recipe *recipe, const char *earlier,
              struct base_pin *out, struct error *err);
/* `name` is a pin's. Blobs that are among the cache's downloads need neither the registry nor the folder. */
bool base_open(struct context *ctx, struct fetcher *fetcher, const struct recipe *recipe, const char *name,
               struct image *out, struct error *err);

/* "x86_64-linux-gnu": the folder of an architecture's libraries in Debian and its kin. */
const char *base_multiarch(const char *arch);
/* glibc's libc.so.6, wherever the distribution keeps it, or null. */
const struct node *base_libc(const struct tree *tree, const char *arch);
