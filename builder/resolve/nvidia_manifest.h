/* NVIDIA's lists of redistributable archives: PRODUCT/redist/redistrib_LABEL.json. */
#pragma once

#include "resolve/nvidia.h"

struct manifest {
    const char *source, *folder; /* where it is, and with it its archives */
    const char *label;
    const json_t *document;
};

/* The one that a recipe names by its path or URL. */
bool manifest_open(struct context *ctx, struct fetcher *fetcher, const char *place, unsigned max_age,
                   struct manifest *out, struct error *err);
/* The first of `labels` that NVIDIA has, that `as_of` allows, and that lists `archive` for the target. A
 * label that `archive` is pinned to comes before all. */
bool manifest_find(const struct nvidia_query *query, const char *product, const struct strv *labels,
                   const char *archive, struct manifest *out, struct error *err);
/* ERROR_NOT_FOUND if it lists no such archive for the target. `details` has only "release". */
bool manifest_package(struct arena *arena, const struct manifest *manifest, const struct target *target,
                      const char *archive, struct package *out, struct error *err);
