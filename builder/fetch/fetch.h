/* Gets files from named sources into the cache's downloads/. Addresses and credentials stay inside. */
#pragma once

#include "fetch/arrival.h"
#include "fetch/mirror.h"
#include "recipe/lock.h"

struct fetcher;

/* Cheap: nothing is read or contacted until a file is missing. The recipe supplies its folder, for sources
 * that are relative paths, and the credentials typed into its URLs. It may be null. Lasts as long as the
 * context. */
struct fetcher *fetch_open(struct context *ctx, const struct recipe *recipe);
struct mirrors *fetch_mirrors(struct fetcher *fetcher);

struct download {
    /* As in a lock; mirror.h lists the sources. In a Python index, `path` is "PROJECT/FILE", and the
     * project's page says where the file is. An empty `path` means that the source is itself the file. */
    const char *source, *path;
    struct sha256 sha256;
    uint64_t size;    /* 0 if unknown */
    void *owner;      /* the caller's */
    const char *file; /* set on arrival: where the verified bytes are */
    /* For apt's archives, which drop old packages: a time such as "20250520T000000Z" when the snapshot
     * service had the file. May be null. */
    const char *snapshot;
    /* May be called, in a thread of its own, while the file downloads. May be null. */
    bool (*process_early)(const struct download *download, struct arrival *arrival, struct error *err);
};

struct download download_of_package(const struct package *package, void *owner);

/* Downloads what the cache lacks, in parallel. As each file is ready, `process` (may be null) runs on it as a
 * pool job, while others still download. Returns when all jobs have ended. Call it from the main thread. */
bool fetch_all(struct fetcher *fetcher, struct download *downloads, size_t count,
               bool (*process)(struct download *download, struct error *err), struct error *err);

/* One file, in this thread. */
bool fetch_one(struct fetcher *fetcher, struct download *download, struct error *err);

struct index_file {
    const char *file;
    struct sha256 version; /* changes whenever the content does: a key for what is derived from it */
};

/* A file that changes over time. A cached copy younger than `max_age` seconds is used as it is, an older one
 * is revalidated, and offline any will do. ERROR_NOT_FOUND if the source has no such file. Any thread may
 * call. */
bool fetch_index(struct fetcher *fetcher, const char *source, const char *path, unsigned max_age,
                 struct index_file *out, struct error *err);

/* Gets a file whose digest is not known yet, to lock it: fills in `sha256`, `size` and `file`. */
bool fetch_unpinned(struct fetcher *fetcher, struct download *download, struct error *err);
/* A file's size, without downloading it. 0 if the source does not say. Any thread may call. */
bool fetch_size(struct fetcher *fetcher, const char *source, const char *path, uint64_t *size,
                struct error *err);

/* Where the cache keeps the download with this digest. A file put there is checked before it is used. */
const char *fetch_cache_file(const struct cache *cache, const struct sha256 *digest);
