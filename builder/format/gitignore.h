/* The rules of .gitignore files, as git applies them. */
#pragma once

#include "base/vec.h"

struct gitignore_rule {
    const char *folder; /* of the file that it came from */
    struct strv parts;  /* the pattern between its slashes */
    bool negated, only_folders;
};

/* `{}` ignores nothing. Later rules win. */
struct gitignore {
    struct gitignore_rule *items;
    size_t len, cap;
};

/* Paths are relative to the top of the work tree, which is "". */
void gitignore_add(struct arena *arena, struct gitignore *rules, const char *folder, const char *text);
/* Looks at this path alone: what lies in an ignored folder is for the caller to leave out. */
bool gitignore_matches(const struct gitignore *rules, const char *path, bool is_folder);
