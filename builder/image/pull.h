/* Anyone's image, from a registry into the cache. */
#pragma once

#include "fetch/fetch.h"
#include "image/image.h"

/* `reference` is docker://REF. From a multi-architecture index it takes the image for `arch`. Only missing
 * blobs travel; what is pinned by digest and cached needs no network. */
bool image_pull(struct context *ctx, struct fetcher *fetcher, const char *reference, const char *arch,
                struct image *out, struct error *err);
/* The same by digest from the OCI layout in `folder`, which is absolute. */
bool image_pull_layout(struct context *ctx, struct fetcher *fetcher, const char *folder,
                       const struct sha256 *digest, const char *arch, struct image *out, struct error *err);
