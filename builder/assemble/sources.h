/* Python's source packages, built into wheels by the image's own Python and compiler.
 *
 * A build sees the image's packages with its locked build packages on top, read-only, and the recipe's `env`.
 * It has no network and nothing of the user's but its own source. */
#pragma once

#include "assemble/assemble.h"
#include "resolve/pip/describe.h"

/* As convert_packages for all of the order's lock, but building those that are source code. */
bool sources_convert(struct context *ctx, const struct assemble_order *order, struct pieces *out,
                     struct error *err);
/* For locking. The order's lock is not used. */
struct source_reader sources_reader(struct context *ctx, const struct assemble_order *order);
