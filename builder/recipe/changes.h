/* How one lock's packages differ from another's. */
#pragma once

#include "recipe/lock.h"

struct package_change {
    const struct package *before, *after; /* one is null if the package was added or removed */
};

struct package_changes {
    struct package_change *items;
    size_t len, cap;
};

/* Removed and changed packages, then added ones. */
struct package_changes changes_between(struct arena *arena, const struct lock *before,
                                       const struct lock *after);
/* "Added", "Removed" or "Changed". */
const char *change_verb(const struct package_change *change);
/* "zlib 1.3", "zlib 1.2 to 1.3" or "zlib 1.3 to build h4ab_1". */
const char *change_describe(struct arena *arena, const struct package_change *change);
