/* A suite's InRelease file: the signed root from which every index and package is verified. */
#pragma once

#include "fetch/fetch.h"

#include <time.h>

struct apt_suite {
    const char *distribution; /* names its keyring in images/keys/ */
    const char *source, *name;
    /* To read it as it was then, from the snapshot service: "20250520T000000Z". Null for the mirror. */
    const char *as_of;
    unsigned max_age; /* as for fetch_index */
};

struct apt_listed_file {
    struct sha256 sha256;
    uint64_t size;
};

struct apt_release {
    const char *source, *folder; /* where its indexes are fetched from */
    const char *snapshot;        /* a time at which the snapshot service has its packages */
    bool by_hash;
    const char *files; /* its SHA256 field */
};

/* Fails unless a trusted key has signed it, it is this suite's, and it has not expired. */
bool apt_release_load(struct context *ctx, struct fetcher *fetcher, const struct apt_suite *suite,
                      struct apt_release *out, struct error *err);
/* `path` is relative to the suite: "main/binary-amd64/Packages.xz". False if it is not listed. */
bool apt_release_find(const struct apt_release *release, const char *path, struct apt_listed_file *out);
/* The form in which snapshot services take a time. It sorts as text. */
const char *apt_snapshot_time(struct arena *arena, time_t time);
