/* The ar archive that a .deb is. */
#pragma once

#include "base/stream.h"

/* A reader of the first member whose name starts with `prefix`. Borrows `fd`. */
bool ar_read(int fd, const char *prefix, struct reader **out, struct error *err);
