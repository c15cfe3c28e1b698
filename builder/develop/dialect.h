/* The code that shells and module systems are given. Values stay text in all of it. */
#pragma once

#include "base/error.h"
#include "base/map.h"

struct dialect {
    const char *name;
    const char *(*quote)(struct arena *arena, const char *text);
    const char *set, *unset; /* formats that take the name, and the quoted value */
    const char *function;    /* a format that takes the quoted path of cudabox and the dialect's name */
};

bool dialect_find(const char *name, const struct dialect **out, struct error *err);
/* `changes` is as variables_switch gives it. */
const char *dialect_apply(struct arena *arena, const struct dialect *dialect, const struct map *changes);
/* A `cudabox` function, through which `use` reaches the shell's own variables. */
const char *dialect_function(struct arena *arena, const struct dialect *dialect, const char *program);

/* These set an environment's variables with no way back, in a POSIX shell and in Tcl, which both Lmod and
 * Environment Modules read. */
const char *dialect_exports(struct arena *arena, const struct map *variables);
const char *dialect_modulefile(struct arena *arena, const char *description, const struct map *variables);
