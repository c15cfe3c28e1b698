/* Namespaces, capabilities and filters. Each acts on the calling process, which must have one thread. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Enters a new user namespace, as `uid` and `gid` there, and the other namespaces in `flags` (CLONE_NEW…).
 * If the host forbids it, the error says which setting does. */
bool privilege_enter(uid_t uid, gid_t gid, int flags, struct error *err);
/* Programs started from now on get only the capabilities that container engines grant by default, so they
 * cannot undo a mount. */
bool privilege_limit(struct error *err);
bool privilege_fake_chown(struct error *err);
