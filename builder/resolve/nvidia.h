/* The packages of an image that come from NVIDIA's own distribution: its manifests and runfiles, and the
 * files that a recipe names. */
#pragma once

#include "fetch/fetch.h"
#include "recipe/target.h"

/* A copy of the recipe in which `toolkit` and `cudnn` have versions even if their files' names have none. */
bool nvidia_identify(struct context *ctx, struct fetcher *fetcher, const struct recipe *recipe,
                     struct recipe *out, struct error *err);

/* Who supplies which of a target's components, "cudart" and "cudnn". */
struct supply {
    struct strv conda, nvidia;
};

struct supply supply_divide(struct arena *arena, const struct recipe *recipe,
                            const struct target_choice *choice);

struct nvidia_query {
    struct context *ctx;
    struct fetcher *fetcher;
    const struct recipe *recipe;
    const struct target_choice *choice;
    const struct packages *pins;
    unsigned max_age; /* as for fetch_index */
};

/* Appends NVIDIA's share to `out`. If it has none, nothing is contacted. */
bool nvidia_resolve(const struct nvidia_query *query, struct packages *out, struct error *err);
