/* conda's versions (CEP 33): epoch!release+local, where dev < other words < numbers < post. */
#pragma once

#include "base/arena.h"

struct conda_version;

/* Null if `text` is no version. */
const struct conda_version *conda_version_parse(struct arena *arena, const char *text);
/* The sign is as for strcmp. 1.1 and 1.1.0 are equal. */
int conda_version_compare(const struct conda_version *a, const struct conda_version *b);
/* By whole parts: 1.8.2 and 1.8rc1 start with 1.8, and 1.80 does not. */
bool conda_version_starts_with(const struct conda_version *version, const struct conda_version *prefix);
