/* Who owns the files of a root in which every file is really the user's.
 *
 * A sandbox has one mapped ID, so chown cannot work in it. The kernel hands each such call to us instead; it
 * succeeds, and the owner is written down here. Calls that change a process's IDs succeed and do nothing. */
#pragma once

#include "base/error.h"
#include "base/map.h"

struct owner {
    uint32_t uid, gid;
};

/* Start from `{.arena = …}`. */
struct owners {
    struct arena *arena;
    struct map by_file; /* follows a file that is renamed */
    struct map by_path; /* outlasts a file that is replaced by an edited copy, as /etc/shadow is */
};

/* `path` is where the file is in the image, and `host_path` any name for it here, followed if `follow`. */
void owners_set(struct owners *owners, const char *path, const char *host_path, bool follow,
                struct owner owner);
/* Null if nothing is known. Does not follow a link. */
const struct owner *owners_get(const struct owners *owners, const char *path, const char *host_path);

/* From now on, calls by this thread and its children wait on `*listener`. It cannot be undone. */
bool owners_intercept(int *listener, struct error *err);
/* Answers the call that has made `listener` readable. */
void owners_answer(struct owners *owners, int listener);
