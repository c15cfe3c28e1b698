/* Runs a plan: decides which checks share a worker, and how many workers run at once. */
#pragma once

#include "plan.h"
#include "report.h"

/* Runs every entry that waits, and adds each to `table` in the plan's order as soon as it can. */
void schedule_run(struct plan *plan, double timeout, struct table *table);
