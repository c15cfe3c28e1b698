/* Has uv choose Python packages for the image. uv sees a stand-in for the image's Python and none of the
 * host's settings, and it builds nothing: what only a build can tell, the caller supplies. */
#pragma once

#include "fetch/fetch.h"
#include "recipe/lock.h"
#include "resolve/pip/requirements.h"

struct uv {
    struct context *ctx;
    struct fetcher *fetcher;
    const struct pip_requirements *requirements; /* for their indexes */
    const char *program;
    const char *glibc;
    const struct package *python;
};

/* A package whose metadata uv is told. */
struct uv_fact {
    const char *name, *version;
    struct strv
        requires,
    extras;        /* as in Requires-Dist and Provides-Extra */
    bool is_fixed; /* no other version will do, and no index need have this one */
};

struct uv_facts {
    struct uv_fact *items;
    size_t len, cap;
};

struct uv_query {
    struct strv specs, constraints, options;
    struct strv preferences; /* "name==version" */
    struct uv_facts facts;
};

struct uv_answer {
    /* Wheels and source archives. Fixed packages are wheels whose `source` is null. Where the index gave no
     * digest or size, those are empty. */
    struct packages packages;
    struct strv lacking_extras; /* names of packages of which an unknown extra was asked */
    struct uv_fact
        unreadable; /* if it has a name: there are no packages, because this one must be built first */
};

#define UV_CONFLICT "no set of Python packages meets `pip`"

/* A conflict is an ERROR_RECIPE that starts with UV_CONFLICT. */
bool uv_resolve(const struct uv *uv, const struct uv_query *query, struct uv_answer *out, struct error *err);
