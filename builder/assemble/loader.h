/* What the dynamic loader needs in order to find the toolkit with no ldconfig run and no variable set. */
#pragma once

#include "piece/draft.h"
#include "piece/tree.h"
#include "recipe/lock.h"

/* /etc/ld.so.conf.d, and links to the conda libraries that the toolkit's own need. The tree has the toolkit.
 */
void loader_configure(const struct tree *tree, const struct target *target, struct draft *draft);
/* /etc/ld.so.cache, for the folders that the tree's /etc/ld.so.conf and /etc/ld.so.conf.d name. */
bool loader_write_cache(const struct tree *tree, const struct target *target, struct draft *draft,
                        struct error *err);
