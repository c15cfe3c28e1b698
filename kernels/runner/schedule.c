#include "schedule.h"

#include "../cuda/driver.h"
#include "worker.h"

#include <poll.h>

enum {
    MAX_WORKERS = 4,
    TICK_MS = 2,
};

/* A worker takes about a quarter of this, most of it for its CUDA context. */
#define FREE_MEMORY_PER_WORKER (4096 * MIB)

static size_t workers_allowed(const struct machine *machine)
{
    size_t allowed = MAX_WORKERS;
    for (const struct gpu *gpu = machine->gpus; gpu < machine->gpus + machine->gpu_count; gpu++) {
        size_t fit =
            gpu->compute_mode == CU_COMPUTEMODE_DEFAULT ? gpu->free_memory / FREE_MEMORY_PER_WORKER : 1;
        if (fit < allowed)
            allowed = fit;
    }
    return allowed ? allowed : 1;
}

static struct entry *first_waiting(struct plan *plan)
{
    for (struct entry *entry = plan->entries; entry < plan->entries + plan->count; entry++)
        if (entry->progress == ENTRY_WAITING)
            return entry;
    return nullptr;
}

/* The end of the entries that go to one worker with `first`. */
static struct entry *batch_end(struct plan *plan, struct entry *first)
{
    struct entry *end = first + 1;
    while (first->check->company == COMPANY_IN_TURN && end < plan->entries + plan->count &&
           end->check->company == COMPANY_IN_TURN && end->gpu == first->gpu)
        end++;
    return end;
}

/* A free worker, if `entry` may start beside those that are running. */
static struct worker *room_for(const struct entry *entry, const struct machine *machine,
                               struct worker *workers)
{
    struct worker *idle = nullptr;
    size_t running = 0;
    for (struct worker *worker = workers; worker < workers + MAX_WORKERS; worker++) {
        if (!worker->pid)
            idle = worker;
        else if (entry->check->company == COMPANY_PARALLEL &&
                 worker->first->check->company == COMPANY_PARALLEL)
            running++;
        else
            return nullptr;
    }
    return running < workers_allowed(machine) ? idle : nullptr;
}

/* Waits a moment for the workers. False if there are none. */
static bool tend(struct worker *workers, double timeout)
{
    bool any = false;
    for (const struct worker *worker = workers; worker < workers + MAX_WORKERS; worker++)
        any |= worker->pid != 0;
    if (any)
        poll(nullptr, 0, TICK_MS);
    for (struct worker *worker = workers; worker < workers + MAX_WORKERS; worker++)
        if (worker->pid)
            worker_tend(worker, timeout);
    return any;
}

void schedule_run(struct plan *plan, double timeout, struct table *table)
{
    struct worker workers[MAX_WORKERS] = {};
    for (bool busy = true; busy;) {
        struct entry *next = first_waiting(plan);
        struct worker *worker = next ? room_for(next, &plan->machine, workers) : nullptr;
        if (worker)
            worker_start(worker, &plan->machine, next, batch_end(plan, next));
        else
            busy = tend(workers, timeout) || next;
        table_catch_up(table, plan);
    }
}
