/* How a bundle is told from other files. bundle/bundle.h has the rest of its format. */
#pragma once

#include <sys/stat.h>

/* The name of its first entry. */
#define BUNDLE_MANIFEST "cudabox-bundle.json"

/* Whether the file starts as a bundle does. */
bool bundle_is(const char *path);
/* The same for a walk over many files: it opens only those with a size that a whole bundle can have. */
bool bundle_is_whole(const char *path, const struct stat *status);
