/* Git repositories, through the host's git and so with the user's own access.
 *
 * A commit's files, with those of its submodules, make one tar archive whose bytes depend on nothing else. It
 * is a download like any other: its source is "git+URL" and its path is the commit. */
#pragma once

#include "fetch/fetch.h"

#define GIT_SOURCE "git+"

/* Sets the download's `path`, `sha256`, `size` and `file` for `ref`, or for the default branch if that is
 * null. A branch is taken as it was on the day `as_of`, unless that is null. `version` is as git_version
 * gives it. */
bool git_pin(struct fetcher *fetcher, const char *ref, const char *as_of, struct download *download,
             const char **version, struct error *err);
/* Makes the archive of a pinned commit again. */
bool git_download(struct fetcher *fetcher, struct download *download, struct error *err);
/* A PEP 440 version from the nearest tag of the checkout that `folder` is in. "0" if there is none. */
const char *git_version(struct arena *arena, const char *folder);
