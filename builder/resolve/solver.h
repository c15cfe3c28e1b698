/* Chooses one candidate for each name so that every requirement holds. It knows no package format: the caller
 * ranks versions and matches requirements, and libsolv does the search. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct candidates {
    struct candidate **items;
    size_t len, cap;
};

struct requirements {
    struct requirement **items;
    size_t len, cap;
};

/* Share one among all the candidates that have it. */
struct requirement {
    const char *text;     /* starts with a package's name: "libc6 (>= 2.34)" */
    const char *relation; /* replaces "needs" or "conflicts with" in explanations; for a request, who asks */
    const char *absence;  /* replaces "which nothing provides" when `matches` is empty */
    /* Where they have several names, the first one's is preferred, and then the names first met. */
    struct candidates matches;
    int id;             /* the solver's; start at 0 */
    bool is_impossible; /* likewise */
};

struct candidate {
    const char *name, *version;
    size_t rank; /* among those of its name; 0 is the best */
    /* Chosen earlier. No other of its name is taken unless the requests cannot be met otherwise. */
    bool pinned;
    void *data;                    /* the caller's */
    struct requirements needs;     /* of each, one match must be chosen too */
    struct requirements conflicts; /* no match may be chosen too, the candidate itself aside */
    int id;                        /* the solver's; start at 0 */
    bool expanded, is_impossible;  /* likewise */
};

struct problem {
    struct requirements requests; /* an earlier one has its first choice before a later one */
    struct requirements bans;     /* no match may be chosen; `expand` may add more */
    /* Fills in `needs` and `conflicts`, once, and only of candidates that the requests reach. May be null. */
    bool (*expand)(void *state, struct candidate *candidate, struct error *err);
    /* Sets `rank` in all reached candidates of one name, after all are expanded. It may reorder the list.
     * null if ranks are set beforehand. */
    void (*rank)(void *state, struct candidates *family);
    void *state;
    bool needs_no_explanation; /* which is quicker, but leaves a conflict with no useful text */
};

/* A conflict is an ERROR_RECIPE that explains it, a line for each step. The same candidates and requirements
 * may be used again in another problem, unless this one needs no explanation. */
bool solver_choose(struct arena *arena, const struct problem *problem, struct candidates *chosen,
                   struct error *err);
