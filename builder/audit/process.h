/* A process as the loader would put it together. */
#pragma once

#include "audit/search.h"

struct missing_library {
    const struct loaded *asker;
    const char *name;
};

/* Start from `{.audit = …}`. */
struct process_image {
    const struct audit *audit;
    /* Name → object, for libraries that code we cannot see may have loaded first, as Python packages do for
     * each other. They count only where the search fails. May be null. */
    const struct map *preloaded;

    VEC(struct loaded *) loaded; /* in the order of symbol lookup */
    struct map names;            /* every name and path → what is loaded for it */
    VEC(struct missing_library) missing;
    bool needs_driver;
};

/* Loads `object` from `path`, and all that it needs, now or later. The first object is the main program, or
 * stands for one that has no run path. Any other is opened by it. */
void process_load(struct process_image *process, struct object *object, const char *path);
/* Whether the loader would bind this reference. */
bool process_defines(const struct process_image *process, const struct elf_import *import);
