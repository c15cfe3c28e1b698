/* One large file, such as a SIF, to another machine that may have an earlier version. The far side cuts the
 * parts that have not changed out of the earlier file, with nothing but `tail` and `head`. */
#pragma once

#include "ship/remote.h"

/* Leaves `file` in `folder` under a name with its digest in it, which `*path` gives, and then points a link
 * with the file's own name at it. Earlier versions stay, since jobs may be using them. If that name is
 * anything but a link, nothing is sent. */
bool delta_send(struct remote *remote, const char *file, const char *folder, const char **path,
                struct error *err);
