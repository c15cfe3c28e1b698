/* conda's requirements (CEP 29): "channel/subdir::name version build[key=value]". */
#pragma once

#include "base/error.h"
#include "format/repodata.h"

struct version_test;

struct matchspec {
    const char *name;                   /* in lower case */
    const char *channel, *subdir;       /* Null for any */
    const struct version_test *version; /* Null for any */
    const struct version_test *number;  /* of the build; null for any */
    const char *build, *md5, *sha256;   /* Null for any */
};

/* A failure is an ERROR_RECIPE. */
bool matchspec_parse(struct arena *arena, const char *text, struct matchspec *out, struct error *err);
/* The name that a spec with no channel starts with. */
const char *matchspec_name(struct arena *arena, const char *text);

/* A record of the spec's name matches if both of these hold. Its channel is for the caller to compare. */
bool matchspec_admits_version(const struct matchspec *spec, const char *text,
                              const struct conda_version *version);
bool matchspec_admits_build(const struct matchspec *spec, const struct conda_record *record);
