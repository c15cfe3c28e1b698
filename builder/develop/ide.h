/* Editor configuration for a project's folder.
 *
 * All that depends on this machine is in .cudabox/: links to the environment, and wrappers that run tools in
 * it or on a server. The editors' own files name only those, and are added to, never replaced. */
#pragma once

#include "develop/env.h"

struct ide_order {
    const struct env *env;
    const char *folder; /* the project's, absolute */
    struct strv on;     /* options that send `cudabox run` to a server; empty for this host */
};

struct ide_result {
    struct strv written; /* the editors' files that changed, relative to the folder */
    struct strv kept;    /* sentences about entries of the user's that stand where cudabox's would */
};

/* If one of the user's files cannot be understood, nothing is written. */
bool ide_configure(struct arena *arena, const struct ide_order *order, struct ide_result *out,
                   struct error *err);
