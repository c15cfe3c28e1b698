/* From what uv prints to a lock's packages, which name sources and no addresses. */
#pragma once

#include "recipe/lock.h"
#include "resolve/pip/requirements.h"

struct pylock {
    const struct pip_requirements *requirements;
    const char *pypi;  /* its address on this host, or null */
    const char *files; /* a pylock.toml for one platform */
    const char *graph; /* the same as a requirements file, with "# via" and "# from" */
};

/* The packages are as struct uv_answer has them. */
bool pylock_read(struct arena *arena, const struct pylock *pylock, struct packages *out, struct error *err);
