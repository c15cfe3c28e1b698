/* The worker threads, which `-j` counts. They run jobs (a package, a layer) and the tasks that jobs split off
 * (a chunk to compress), so one large job uses the cores that the others leave idle. */
#pragma once

#include "base/error.h"

struct pool;

/* Threads start on first use and end with the arena. */
struct pool *pool_new(struct arena *arena, unsigned threads);
unsigned pool_threads(const struct pool *pool);

/* Queues a job. The heaviest waiting job starts first. After one has failed, no other starts. */
void pool_submit(struct pool *pool, uint64_t weight, bool (*run)(void *argument, struct error *err),
                 void *argument);
/* Whether a job has failed since the last pool_wait. */
bool pool_failed(struct pool *pool);
/* Waits for every job and gives the first failure. Not for use inside a job. */
bool pool_wait(struct pool *pool, struct error *err);

/* Embed it in the task's own data and set `run`. The rest is the pool's. */
struct task {
    void (*run)(struct task *task);
    struct task *next;
    enum {
        TASK_WAITING,
        TASK_RUNNING,
        TASK_DONE
    } state;
};

/* Gives the task to another thread if one will soon be free, and otherwise runs it now. Tasks therefore never
 * pile up. Every forked task must be joined. */
void pool_fork(struct pool *pool, struct task *task);
/* Whether a task would start at once. Only a hint, for work that is cheaper unforked. */
bool pool_has_free_thread(struct pool *pool);
bool pool_is_done(struct pool *pool, const struct task *task);
void pool_join(struct pool *pool, struct task *task);
