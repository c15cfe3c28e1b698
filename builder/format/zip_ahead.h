/* Reads many members of a zip archive in turn, while other threads inflate those that come next. */
#pragma once

#include "base/pool.h"
#include "format/zip.h"

/* The members' contents end to end, each of exactly its stated size. All is borrowed. A few MiB for each
 * thread are held at once, however large the members are. */
struct reader *zip_read_ahead(const struct zip *zip, struct pool *pool,
                              const struct zip_member *const *members, size_t count);
