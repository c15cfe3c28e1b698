/* What a build takes from a file or folder of the user's.
 *
 * Left out of a folder are .git, the recipe and its lock, the cache, cudabox's output folders and bundles,
 * sockets and the like, and what a .dockerignore names, whether it stands beside the recipe or at the top of
 * the folder. Links stay links, but for the source itself. */
#pragma once

#include "base/context.h"
#include "format/tar.h"
#include "recipe/recipe.h"

#include <sys/stat.h>

struct local_file {
    /* The same for every user, umask and clock: root's, 0644 or 0755, with the constant time. The path is
     * relative to the source, and "" for the source itself. */
    struct tar_entry entry;
    const char *host_path;
    struct stat status;
};

struct local_files {
    struct local_file *items;
    size_t len, cap;
};

/* Sorted, with an entry for a folder only if it is empty. `excluded` holds more host paths to leave out,
 * which need not exist, and may be null. */
bool local_list(struct context *ctx, const struct recipe *recipe, const char *source,
                const struct strv *excluded, struct local_files *out, struct error *err);
