/* How a bundle is told from other files. bundle/bundle.h has the rest of its format. */
#pragma once

/* The name of its first entry. */
#define BUNDLE_MANIFEST "cudabox-bundle.json"

/* Whether the file starts as a bundle does. */
bool bundle_is(const char *path);
