/* Where Python packages go in the image, for conda's noarch packages and for wheels alike. */
#pragma once

#include "recipe/lock.h"

/* "3.11", or null if the lock has no Python. */
const char *python_version(struct arena *arena, const struct lock *lock);
/* "lib/python3.11/site-packages", relative to the conda prefix. Null likewise. */
const char *python_site_packages(struct arena *arena, const struct lock *lock);

struct launcher {
    const char *name; /* of the file in bin/ */
    struct bytes script;
};

/* For an entry point such as "name = module:object.method [extra]". The lock must have a Python. */
bool python_launcher(struct arena *arena, const struct lock *lock, const char *entry_point,
                     struct launcher *out, struct error *err);
