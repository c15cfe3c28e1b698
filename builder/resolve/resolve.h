/* From a recipe to its lock. */
#pragma once

#include "fetch/fetch.h"
#include "resolve/pip/describe.h"

struct resolve_options {
    bool locked;       /* a missing or stale lock is an error */
    bool update;       /* resolve again even if the lock is current */
    struct strv names; /* with `update`, the only pins that may move freely; empty for all */
    struct source_reader reader;
};

/* Gives the lock beside the recipe if it is current. Otherwise resolves, keeping what pins it can, and writes
 * it. */
bool resolve_lock(struct context *ctx, struct fetcher *fetcher, const struct recipe *recipe,
                  const struct resolve_options *options, struct lock *out, struct error *err);
