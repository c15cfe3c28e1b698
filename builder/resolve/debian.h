/* The Debian or Ubuntu packages of an image: its base's and the recipe's `apt`. */
#pragma once

#include "fetch/fetch.h"
#include "recipe/lock.h"

/* Appends the packages to `out`; none for a base that is an image. Versions in `pins` are favoured. */
bool debian_resolve(struct context *ctx, struct fetcher *fetcher, const struct recipe *recipe,
                    const struct target *target, const struct packages *pins, struct packages *out,
                    struct error *err);
