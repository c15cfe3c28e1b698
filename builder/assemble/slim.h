/* The slim base runs no maintainer script. This generates the few files that those scripts would have made.
 */
#pragma once

#include "piece/draft.h"
#include "piece/tree.h"
#include "recipe/lock.h"

/* `tree` holds the base's packages. */
bool slim_configure(struct context *ctx, const struct lock *lock, const struct tree *tree,
                    struct draft *draft, struct error *err);
/* Only the links from /bin, /lib and the like into /usr, where the packages bring none. */
void slim_merge_usr(const struct tree *tree, struct draft *draft);
