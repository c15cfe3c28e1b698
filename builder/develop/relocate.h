/* Makes a tree that was meant for the root of an image work from a folder on this host. */
#pragma once

#include "piece/tree.h"

/* The tree is unpacked in `scratch`, which will be renamed to `folder`. Files that name /opt/conda are
 * replaced and never written into, since others share them. */
bool relocate(const struct tree *tree, const char *scratch, const char *folder, struct error *err);
