/* Ctrl-C as an ordinary error, so that work unwinds and removes what it had half written. */
#pragma once

#include "base/error.h"

/* The first SIGINT, SIGTERM or SIGHUP is remembered, and a second of the same kind ends the process. A closed
 * pipe or a file size limit fails the write instead of killing the process. */
void interrupt_watch(void);
/* Fails with ERROR_INTERRUPTED once a signal has come. File and pipe readers call it; so should any long
 * loop. */
bool interrupt_check(struct error *err);
