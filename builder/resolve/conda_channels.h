/* What a list of conda channels offers for one platform. */
#pragma once

#include "base/map.h"
#include "recipe/lock.h"
#include "resolve/conda_index.h"

struct conda_build {
    struct conda_record record;
    const struct conda_version *version;
    const char *source;
    size_t features;           /* each one that it tracks counts against it */
    const struct package *pin; /* if it comes from a lock */
};

struct conda_builds {
    const struct conda_build **items;
    size_t len, cap;
};

struct conda_channels {
    struct arena *arena;
    const char *subdir;
    uint64_t published_before; /* in milliseconds; 0 for no limit */
    struct strv sources;       /* in order of priority, then those that only `channel::name` reaches */
    size_t ranked;             /* how many have a priority */
    struct conda_index *indexes;
    struct map *builds; /* for each source, name → struct conda_builds */
};

/* "linux-64" for "amd64". */
const char *conda_subdir(const char *arch);
/* A channel's name in a lock. */
const char *conda_source(struct arena *arena, const char *channel);

/* The recipe's `channels`, those that its `conda` names, and its `as_of`. `max_age` is as for fetch_index. */
bool conda_channels_open(struct context *ctx, struct fetcher *fetcher, const struct recipe *recipe,
                         unsigned max_age, struct conda_channels *out, struct error *err);
/* One source's builds of that name, in conda_build_order. Those that cannot be locked are left out. */
const struct conda_builds *conda_channels_find(const struct conda_channels *channels, size_t source,
                                               const char *name);
/* The same from the first ranked source that has any. */
const struct conda_builds *conda_channels_first(const struct conda_channels *channels, const char *name);
/* Null if no name is close. */
const char *conda_channels_nearest(const struct conda_channels *channels, const char *typo);

/* By tracked features, version and build number, best first. Builds that tie are variants of each other. */
int conda_build_compare(const struct conda_build *a, const struct conda_build *b);
/* The same for vec_sort, with ties going to the newer. */
int conda_build_order(const void *a, const void *b);

/* Null if the pin is of no use: from another channel or platform, or too new. */
const struct conda_build *conda_build_from_pin(const struct conda_channels *channels,
                                               const struct package *pin);
struct package conda_build_to_package(struct arena *arena, const struct conda_build *build);
