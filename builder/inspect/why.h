/* What brought a package into an image. */
#pragma once

#include "recipe/lock.h"

struct why {
    const struct package *package;
    struct packages chain;     /* the shortest: from one that was wanted for itself, down to `package` */
    const char *reason;        /* why the first of the chain was */
    struct packages needed_by; /* all that depend on `package` directly */
};

/* `recipe` may be null. */
struct why why_explain(struct arena *arena, const struct lock *lock, const struct recipe *recipe,
                       const struct package *package);
/* The item of the recipe's `apt`, `conda` or `pip` that names this package, or null. */
const char *why_requested(struct arena *arena, const struct recipe *recipe, const struct package *package);
/* The name that a spec, a requirement or a relation starts with, in a spelling that all sources share. */
const char *why_name(struct arena *arena, const char *text);
