/* .dockerignore files, with Docker's rules: patterns start at the file's folder, ** spans folders, a pattern
 * that matches a folder matches all that is in it, ! makes an exception, and the last match decides. */
#pragma once

#include "base/vec.h"

struct ignore_rule {
    struct strv parts;
    bool is_exception;
};

struct dockerignore {
    VEC(struct ignore_rule) rules;
};

struct dockerignore dockerignore_parse(struct arena *arena, const char *text);
/* `path` holds the components of a path below the file's folder. */
bool dockerignore_excludes(const struct dockerignore *ignore, const struct strv *path);
/* Whether an exception could bring back something inside this folder. */
bool dockerignore_may_restore(const struct dockerignore *ignore, const struct strv *folder);
