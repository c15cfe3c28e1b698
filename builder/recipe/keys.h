/* The recipe's keys. Each has a function that checks its value and gives it in canonical form. */
#pragma once

#include "recipe/catalog.h"
#include "recipe/outline.h"

struct reading {
    struct arena *arena;
    const struct catalog *catalog;
    const struct outline *outline;
    const char *key;
    struct error *err;
};

/* Gives a new reference, or null with the error set. */
typedef json_t *key_reader(const struct reading *reading, const struct item *item);

struct key {
    const char *name;
    key_reader *read;
    bool is_list;    /* `read` is for each element, and a lone one stands for a list of one */
    bool is_literal; /* goes into the image's configuration as it is, so there is nothing to scrub */
};

/* Ends with {}. */
extern const struct key recipe_key_table[];

/* Reads each element of a list. */
json_t *key_read_list(const struct reading *reading, const struct item *item, key_reader *read);
/* Whether the value of `toolkit` or `cudnn` is a path or URL, and not a version. */
bool key_names_file(const char *value);
bool key_is_safe_name(const char *name);
/* Fails with "unknown WHAT" at `offset`, and hints at the nearest of `known`. */
bool key_refuse_unknown(const struct reading *reading, size_t offset, const char *what, const char *typed,
                        const struct strv *known);
