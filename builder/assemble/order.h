/* The order of installation, which decides who keeps a path that two packages have. */
#pragma once

#include "piece/piece.h"
#include "recipe/lock.h"

/* `pieces` has one for each of `packages`. Gives those of the kinds `first` to `last`, kind by kind, and each
 * after the packages that it depends on. */
struct pieces order_pieces(struct arena *arena, const struct packages *packages, const struct pieces *pieces,
                           enum package_kind first, enum package_kind last);
