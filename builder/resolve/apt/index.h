/* Packages indexes. Each is parsed once, into a compact form with only the fields that resolving needs. */
#pragma once

#include "resolve/apt/release.h"

enum apt_field {
    APT_PACKAGE,
    APT_VERSION,
    APT_ARCHITECTURE,
    APT_FILENAME,
    APT_SIZE,
    APT_SHA256,
    /* These may be null. */
    APT_SOURCE,
    APT_ESSENTIAL,
    APT_PRIORITY,
    APT_PRE_DEPENDS,
    APT_DEPENDS,
    APT_PROVIDES,
    APT_CONFLICTS,
    APT_BREAKS,
    APT_FIELD_COUNT
};

struct apt_record {
    const char *fields[APT_FIELD_COUNT];
};

struct apt_index {
    const char *source; /* of its packages */
    struct apt_release release;
    const char *path; /* relative to the suite */
    struct apt_listed_file file;
    struct bytes compact; /* empty until it is loaded */
};

struct apt_indexes {
    struct apt_index *items;
    size_t len, cap;
};

/* Appends the indexes that a suite has for these components. Reads only its InRelease. */
bool apt_indexes_list(struct context *ctx, struct fetcher *fetcher, const struct apt_suite *suite,
                      const struct strv *components, const char *arch, struct apt_indexes *out,
                      struct error *err);
/* Fills in each `compact`, fetching and parsing in parallel those that the cache lacks. */
bool apt_indexes_load(struct context *ctx, struct fetcher *fetcher, struct apt_indexes *indexes,
                      struct error *err);

/* From the text of a Packages file. Stanzas that lack a required field are left out. */
bool apt_index_compact(struct reader *text, struct buf *out, struct error *err);
/* Takes a record off the front of the compact form, into which its fields point. */
bool apt_index_next(struct bytes *compact, struct apt_record *out);
