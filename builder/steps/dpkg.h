/* Installs Debian packages for real, maintainer scripts and all, and keeps only what that adds to their
 * files. Logs, caches and generated secrets are left out, so that the result is reproducible and safe to
 * share. */
#pragma once

#include "fetch/fetch.h"
#include "piece/tree.h"
#include "recipe/lock.h"

/* Splits a lock's Debian packages into the few that make dpkg and apt work, and the rest. */
void dpkg_split(struct arena *arena, const struct packages *locked, struct packages *essential,
                struct packages *rest);

struct dpkg_run {
    const struct target *target;
    enum codec codec;
    const struct packages *packages;
    /* Their pieces, which the result goes on top of. Null for the essential ones, which the tree must have.
     */
    const struct pieces *pieces;
};

bool dpkg_install(struct context *ctx, struct fetcher *fetcher, const struct tree *tree,
                  const struct dpkg_run *run, const struct piece **out, struct error *err);
