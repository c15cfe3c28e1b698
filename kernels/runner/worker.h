/* A worker is a child process that runs checks. Only workers load CUDA, so whatever a library does, the suite
 * lives to report it. A worker ends at its first failure, since CUDA's errors can stick to a process. */
#pragma once

#include "../checks/program.h"
#include "plan.h"

#include <sys/types.h>

struct worker {
    pid_t pid;  /* 0 when there is none */
    int output; /* the pipe that it prints to */
    struct entry *first, *end;
    struct tail printed;
};

/* Starts on the entries from `first` up to `end`, which are all for one GPU. If no process can be started,
 * the first of them fails. */
void worker_start(struct worker *worker, struct machine *machine, struct entry *first, struct entry *end);

/* Collects its output, and kills it if a check has run for over `timeout` seconds. Once it has ended, the
 * entry that it was running is settled, those that it never reached still wait, and `pid` is 0. */
void worker_tend(struct worker *worker, double timeout);
