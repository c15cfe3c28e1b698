/* Files that `--secret` lends to steps. They are mounted for as long as a step runs, and decide no cache key.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#define SECRETS_FOLDER "/run/secrets"

struct secret {
    const char *name, *file;
    const char *text;          /* trimmed, and up to any NUL */
    struct strv lines, values; /* of `text`; a value is what a setting such as TOKEN=… holds */
};

struct secrets {
    struct secret *items;
    size_t len, cap;
};

/* Each option is NAME=FILE, FILE alone, or Docker's id=NAME,src=FILE. */
bool secrets_load(struct arena *arena, const struct strv *options, struct secrets *out, struct error *err);
/* Overwrites with stars whatever in `line` is a line or a value of a secret. */
void secrets_mask(const struct secrets *secrets, char *line);
/* The secret whose text or one of whose values is in `content`, or null. */
const struct secret *secrets_find(const struct secrets *secrets, struct bytes content);
