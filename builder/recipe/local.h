/* The files and folders of the user's that a build reads, beyond the lock's packages. */
#pragma once

#include "recipe/lock.h"

/* Whether it is a Python package in a local folder, which `source` names and which has no digest. */
bool package_is_folder(const struct package *package);
/* Whether a build of any recipe has written it, so that it is none of the user's sources. */
bool folder_is_output(struct arena *arena, const char *folder);
/* As typed, each once: those of `files`, and the folders of Python packages. */
struct strv recipe_local_sources(struct arena *arena, const struct recipe *recipe, const struct lock *lock);
/* Where one of them is on this host. */
bool recipe_local_path(struct arena *arena, const struct recipe *recipe, const char *typed, const char **out,
                       struct error *err);
/* Makes a build read `copies` (as typed → path on this host) and nothing else. They must cover `files`. */
bool recipe_use_copies(struct arena *arena, struct recipe *recipe, const struct map *copies,
                       struct error *err);
