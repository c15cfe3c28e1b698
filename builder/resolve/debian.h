/* The Debian or Ubuntu packages of an image: its base's and the recipe's `apt`. */
#pragma once

#include "fetch/fetch.h"
#include "recipe/catalog.h"
#include "recipe/lock.h"

/* Appends the packages to `out`; none for a base that is an image. Versions in `pins` are favoured.
 * `max_age` is as for fetch_index. */
bool debian_resolve(struct context *ctx, struct fetcher *fetcher, const struct recipe *recipe,
                    const struct target *target, const struct packages *pins, unsigned max_age,
                    struct packages *out, struct error *err);

/* Whether the target has nvcc and a full base whose own g++ and glibc that nvcc accepts. Then debian_resolve
 * brings g++ and make, and no other host compiler is needed. */
bool debian_has_compiler(const struct catalog *catalog, const struct target *target);
