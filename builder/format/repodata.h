/* A conda channel's repodata.json, read as a stream: real ones are hundreds of megabytes. */
#pragma once

#include "base/stream.h"
#include "base/vec.h"
#include "format/conda_version.h"

struct conda_record {
    const char *name, *version, *build, *file;
    const char *subdir;                        /* where the record was found; set by whoever knows that */
    const char *sha256, *md5, *track_features; /* Null if absent */
    uint64_t build_number, size;
    uint64_t timestamp; /* in milliseconds; 0 if unknown */
    struct strv depends, constrains;
    struct strv
        others; /* the remaining members that matter to an image, as a bare key and JSON: license:"MIT" */
};

/* The record and its strings last until `visit` returns. Records with no name, version or build are errors.
 */
bool repodata_read(struct reader *source,
                   bool (*visit)(void *state, const struct conda_record *record, struct error *err),
                   void *state, struct error *err);
