/* Adds to JSON files as editors keep them, with comments and trailing commas, leaving every other byte alone.
 */
#pragma once

#include "base/json.h"

struct jsonc_merge {
    const char *name;       /* for errors */
    struct bytes text;      /* the file as it is; may be empty */
    const json_t *wanted;   /* an object */
    const json_t *previous; /* what was wanted last time, or null */
};

/* Adds the members and list items that are missing. An item with a "name" or "label" is known by that. A
 * value that is there is replaced only if it is still the previous one and has no comment; otherwise `kept`
 * gains its key or name. */
bool jsonc_merge(struct arena *arena, const struct jsonc_merge *merge, struct bytes *out, struct strv *kept,
                 struct error *err);
