/* Where glibc's loader looks for a library, in its order. */
#pragma once

#include "audit/subject.h"

/* An object in a process. */
struct loaded {
    struct object *object;
    const char *path;            /* as it was found, links and all: $ORIGIN is this path's folder */
    const struct loaded *parent; /* what asked for it; null for the program */
    bool is_opened;              /* by dlopen, and not at the start of the program */
};

/* The library that `asker` gets for `name`, or null. A null `asker` has no run paths. */
struct loaded *search_library(const struct audit *audit, const struct loaded *asker, const char *name);
/* Whether a program with no run path gets this object when it asks for it by name. */
bool search_finds(const struct audit *audit, const struct object *object);
