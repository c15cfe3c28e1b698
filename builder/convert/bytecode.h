/* Python's .pyc files, so that it starts as fast from a read-only image as from a normal install. They are
 * checked against their sources' hashes, so no file time can make them stale. */
#pragma once

#include "fetch/fetch.h"
#include "piece/piece.h"
#include "recipe/lock.h"

/* Appends a piece for each of `sources` that has modules without bytecode. The locked Python compiles them,
 * and runs none. Nothing is added for a Python older than 3.7. Call it from the main thread. */
bool bytecode_compile(struct context *ctx, struct fetcher *fetcher, const struct lock *lock,
                      const struct pieces *sources, enum codec codec, struct pieces *out, struct error *err);
