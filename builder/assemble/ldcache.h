/* /etc/ld.so.cache, written without running ldconfig. */
#pragma once

#include "piece/tree.h"

#define LDCACHE_CONFIGURATION "etc/ld.so.conf.d"

/* Adds the folders that the files in LDCACHE_CONFIGURATION name, in order, then those in /etc/ld.so.conf. */
bool ldcache_folders(const struct tree *tree, struct strv *folders, struct error *err);

/* The cache for the libraries directly in `folders`. Of two with one name, the earlier folder's loads.
 * Missing folders are skipped. Unlike ldconfig it makes no links, so a library must already stand at its
 * soname. */
struct bytes ldcache_build(struct arena *arena, const struct tree *tree, const struct strv *folders);
