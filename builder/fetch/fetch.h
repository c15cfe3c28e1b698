/* Gets files from named sources into the cache's downloads/. Addresses and credentials stay inside. */
#pragma once

#include "base/context.h"
#include "recipe/recipe.h"

struct fetcher;

/* Cheap: nothing is read or contacted until a file is missing. The recipe supplies its folder, for sources
 * that are relative paths, and the credentials typed into its URLs. It may be NULL. Lasts as long as the
 * context. */
struct fetcher *fetch_open(struct context *ctx, const struct recipe *recipe);

struct download {
    const char *source, *path; /* as in a lock */
    struct sha256 sha256;
    uint64_t size;    /* 0 if unknown */
    void *owner;      /* the caller's */
    const char *file; /* set on arrival: where the verified bytes are */
};

/* Downloads what the cache lacks, in parallel. As each file is ready, `process` (may be NULL) runs on it as a
 * pool job, while others still download. Returns when all jobs have ended. Call it from the main thread. */
bool fetch_all(struct fetcher *fetcher, struct download *downloads, size_t count,
               bool (*process)(struct download *download, struct error *err), struct error *err);

struct index_file {
    const char *file;
    struct sha256 version; /* changes whenever the content does: a key for what is derived from it */
};

/* A file that changes over time. A cached copy younger than `max_age` seconds is used as it is, an older one
 * is revalidated, and offline any will do. ERROR_NOT_FOUND if the source has no such file. */
bool fetch_index(struct fetcher *fetcher, const char *source, const char *path, unsigned max_age,
                 struct index_file *out, struct error *err);
