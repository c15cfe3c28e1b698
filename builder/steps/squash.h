/* Many layers as one, for a recipe that has more steps than an image may have layers. */
#pragma once

#include "piece/tree.h"

/* `after` is `before` with more pieces on top. Gives one layer that does what they do. */
bool squash(struct context *ctx, const struct tree *before, const struct tree *after, enum codec codec,
            const struct piece **out, struct error *err);
