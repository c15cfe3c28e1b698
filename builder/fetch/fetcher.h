/* What the files of fetch/ share. */
#pragma once

#include "fetch/fetch.h"
#include "fetch/registry.h"

#include <pthread.h>

struct fetcher {
    struct context *ctx;
    struct mirrors *mirrors;
    struct http *http;
    pthread_mutex_t mutex;
    struct map registries; /* source → struct registry */
    atomic_uint arrivals;  /* how many downloads are being processed early */
};

/* Where one file is. */
struct location {
    const char *file;            /* on this machine, */
    struct http_request request; /* or else how to ask for it; `limit` is 0 unless the source has one */
};

/* May contact the source, to read a Python project's page. */
bool fetcher_locate(struct fetcher *fetcher, struct arena *arena, const char *source, const char *path,
                    struct location *out, struct error *err);
/* The link to `file` on a Python project's page (PEP 503), as the page has it, or null. */
const char *fetcher_find_link(struct arena *arena, const char *page, const char *file);

/* Downloads into fetch_cache_file(), going on from what an earlier try left. One process downloads a file
 * while the others wait for it. Other bytes than the download names are ERROR_INTEGRITY. */
bool fetcher_download(struct fetcher *fetcher, const struct download *download,
                      const struct http_request *request, struct error *err);

/* Starts the download's `process_early` on `fd`, to which it appends. Null if that is not worth it. */
struct arrival *arrival_begin(struct fetcher *fetcher, struct arena *arena, const struct download *download,
                              const struct http_request *request, int fd);
/* Says whether all that the file holds is verified, and waits for `process_early`. Takes null too. */
void arrival_end(struct arrival *arrival, bool is_verified);
