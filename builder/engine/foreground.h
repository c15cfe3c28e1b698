/* A child that stands in for cudabox while it runs: it has the terminal, and gets the signals sent to
 * cudabox. */
#pragma once

#include "base/process.h"

#include <signal.h>

struct foreground {
    sigset_t held, before;
};

/* Before starting the child, so that no signal is lost. A child made by fork must unblock its signals. */
void foreground_begin(struct foreground *foreground);
/* Passes signals on until the child ends, and gives its status as a shell does. */
int foreground_wait(const struct foreground *foreground, pid_t child);
void foreground_end(const struct foreground *foreground);

/* All three, for another program. */
bool foreground_run(const struct process *process, int *status, struct error *err);
