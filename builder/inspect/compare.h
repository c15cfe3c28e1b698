/* How two images differ: file by file, and in their settings. */
#pragma once

#include "image/image.h"

struct difference {
    const char *name; /* a path such as "/etc/motd", or a setting such as "env PATH" */
    const char *what; /* "added", "removed", or what changed */
};

struct differences {
    struct difference *items;
    size_t len, cap;
};

/* In the order of their paths. Only layers in which a file's content may differ are decoded. */
bool compare_files(struct context *ctx, const struct tree *before, const struct tree *after,
                   struct differences *out, struct error *err);
/* The environment, labels, user, working folder and command. */
struct differences compare_settings(struct arena *arena, const struct image *before,
                                    const struct image *after);
/* Appends a difference unless the values are equal. Null is a value that is absent. */
void compare_values(struct arena *arena, const char *name, const char *before, const char *after,
                    struct differences *out);

/* A new reference: [{"name": …, "what": …}]. */
json_t *differences_to_json(const struct differences *differences);
/* To stdout, under a heading, unless there are none. */
void differences_print(struct arena *arena, const char *heading, const struct differences *differences);
