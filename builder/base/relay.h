/* Moves a writer's work to another thread, so that the stages of one stream overlap. */
#pragma once

#include "base/pool.h"
#include "base/stream.h"

/* Passes what it is given on to `out`, in order, as tasks on the pool. A failure shows in a later call. `out`
 * may be looked at only after writer_finish, and more may be written after that. */
struct writer *relay_writer(struct pool *pool, struct writer *out);
