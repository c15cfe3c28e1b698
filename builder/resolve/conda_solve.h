/* Solves conda requests as mamba does, but for the image instead of this host. */
#pragma once

#include "resolve/conda_channels.h"

struct conda_want {
    const char *spec;
    const char *reason; /* comes before the spec in an explanation: "the recipe asks for" */
};

struct conda_wants {
    struct conda_want *items;
    size_t len, cap;
};

struct conda_query {
    const struct conda_channels *channels;
    struct conda_wants wants;
    struct conda_wants limits; /* each holds if its package is installed */
    const char *glibc;
    const char *cuda; /* the version of `__cuda`; null for none, which also admits CPU-only builds */
    const struct packages *pins; /* may be null */
};

/* Appends the packages to `out`, which may be null. A conflict is an ERROR_RECIPE with no useful text,
 * because what cannot be part of an answer is dropped early. */
bool conda_solve(const struct conda_query *query, struct packages *out, struct error *err);
/* Fills `err` for a query that conda_solve could not meet, and returns false. */
bool conda_explain(const struct conda_query *query, struct error *err);
