/* Measuring the cache and making it smaller. */
#pragma once

#include "base/context.h"

struct cache_usage {
    uint64_t downloads, derived; /* bytes on disk */
};

bool cache_measure(struct context *ctx, struct cache_usage *out, struct error *err);
/* $CUDABOX_CACHE_LIMIT, or its default. */
bool cache_limit(uint64_t *out, struct error *err);

struct prune_order {
    uint64_t most;        /* bytes to keep */
    bool keeps_downloads; /* even beyond `most` */
};

/* Waits for other commands to end, then removes what killed ones left, and the least recently used entries.
 */
bool cache_prune(struct context *ctx, const struct prune_order *order, struct cache_usage *removed,
                 struct error *err);
/* For the end of a command: prunes to the limit, sparing what was used lately. It does so at most once an
 * hour, and not while another command holds the cache. Afterwards this one no longer does. */
bool cache_trim(struct context *ctx, struct error *err);
