/* One subdir of a conda channel, by package name. Its repodata is read once into a compact file in the cache,
 * and that file is mapped, so a solve touches only the names that it asks for. */
#pragma once

#include "fetch/fetch.h"
#include "format/repodata.h"

struct conda_index {
    const char *source, *subdir;
    struct bytes data;              /* empty if the channel has no such subdir */
    const char *repodata, *compact; /* paths */
};

struct conda_records {
    struct conda_record *items;
    size_t len, cap;
};

/* Fetches and maps each of them, in parallel where there is work. Set `source` and `subdir` first. */
bool conda_indexes_open(struct context *ctx, struct fetcher *fetcher, struct conda_index *indexes,
                        size_t count, unsigned max_age, struct error *err);
/* Appends the records of that name. Their strings last as long as the context. */
void conda_index_find(struct arena *arena, const struct conda_index *index, const char *name,
                      struct conda_records *out);
void conda_index_names(struct arena *arena, const struct conda_index *index, struct strv *out);
