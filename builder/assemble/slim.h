/* The slim base runs no maintainer script. This generates the few files that those scripts would have made.
 */
#pragma once

#include "piece/draft.h"
#include "piece/tree.h"

/* `tree` holds the base's packages. */
bool slim_configure(const struct tree *tree, struct draft *draft, struct error *err);
/* The part that a full base needs too: the links from /bin and /lib into /usr, and the network's files. */
void slim_start(const struct tree *tree, struct draft *draft);
