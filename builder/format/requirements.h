/* pip's requirement files. */
#pragma once

#include "base/vec.h"

struct requirement_line {
    const char *text; /* trimmed, with continuations joined and without its comment */
    size_t offset;    /* where it starts in the file */
};

struct requirement_lines {
    struct requirement_line *items;
    size_t len, cap;
};

/* Of text as text_file.h gives it. Empty lines are left out. */
struct requirement_lines requirements_split(struct arena *arena, const char *text);
/* The value of the option that `line` starts with, in any of its spellings: "-r x", "-rx", "--requirement x"
 * or
 * "--requirement=x". Null for another line. `letter` may be 0. */
const char *requirement_option(struct arena *arena, const char *line, char letter, const char *name);
/* The normalised name of the project that `line` starts with. Null for an option, a path or a bare URL. */
const char *requirement_name(struct arena *arena, const char *line);
