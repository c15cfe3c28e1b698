/* A bundle: every input of a build in one file, for an archive or an air gap.
 *
 * It is a plain tar file, so that it can be opened without cudabox. The first entry is a manifest, which
 * lists the entries that follow, in order, with their digests. docs/archive.md has the format. */
#pragma once

#include "fetch/fetch.h"
#include "format/bundle_mark.h"
#include "recipe/lock.h"

#define BUNDLE_FORMAT 1

/* The entries that come first. */
enum {
    BUNDLE_RECIPE,
    BUNDLE_LOCK,
    BUNDLE_LOCAL, /* a layer with a numbered file or folder for each local source; absent if there is none */
};

struct bundle_order {
    const struct recipe *recipe;
    const struct lock *lock;
    struct fetcher *fetcher;
    struct strv excluded; /* paths on the host that local folders must not sweep in */
    bool is_public;       /* leaves out the packages that may not be passed on */
};

/* `*manifest` belongs to the context's arena. */
bool bundle_write(struct context *ctx, const struct bundle_order *order, const char *path, json_t **manifest,
                  struct error *err);

/* Checks the bundle and puts its files into the cache, where a build of this recipe and lock finds them. The
 * recipe then reads no file of this host's. */
bool bundle_open(struct context *ctx, const char *path, struct recipe *recipe, struct lock *lock,
                 struct error *err);
