/* Which builds of a name one query may choose from: the channel that serves it, its pin, and the rule that a
 * package with CUDA builds is never installed as a CPU-only one. */
#pragma once

#include "format/matchspec.h"
#include "resolve/conda_solve.h"

struct conda_offer {
    const char *name;
    struct conda_builds builds; /* in conda_build_order */
    bool is_requested;
    const struct conda_version *newest_cuda; /* of its CUDA builds; null if it has none */
    bool cuda_is_optional;
    enum {
        CPU_UNDECIDED,
        CPU_REFUSED,
        CPU_ALLOWED,
    } cpu;
};

struct conda_offers {
    struct arena *arena;
    const struct conda_query *query;
    struct map requests; /* name → struct matchspec */
    struct map pins;     /* name → struct package */
    struct map by_name;
    bool asks_for_cpu;
};

bool conda_offers_open(struct arena *arena, const struct conda_query *query, struct conda_offers *out,
                       struct error *err);
struct conda_offer *conda_offers_find(struct conda_offers *offers, const char *name);
/* Whether the build is CPU-only and the recipe has not asked for that. */
bool conda_offers_refuse(struct conda_offers *offers, struct conda_offer *offer,
                         const struct conda_build *build);

bool conda_build_matches(const struct conda_build *build, const struct matchspec *spec);
