/* Which packages a public bundle may hold, by images/licences.json. */
#pragma once

#include "recipe/lock.h"

struct licence_rules {
    struct strv restricted, redistributable;
};

struct licence_rules licence_rules_load(struct arena *arena);
bool licence_allows_sharing(struct arena *arena, const struct licence_rules *rules,
                            const struct package *package);
