#include "base/pool.h"

#include "base/memory.h"

#include <pthread.h>
#include <signal.h>

struct job {
    struct job *next;
    uint64_t weight;
    bool (*run)(void *argument, struct error *err);
    void *argument;
};

struct pool {
    pthread_mutex_t mutex;
    pthread_cond_t work_came, work_ended;
    pthread_t *threads;
    unsigned thread_count, started, idle;
    struct job *jobs; /* heaviest first */
    size_t unfinished_jobs;
    struct task *tasks; /* oldest first */
    unsigned waiting_tasks;
    struct error failure;
    bool closing;
};

/* The functions from here to pool_new are called with the mutex held. */

static unsigned free_threads(const struct pool *pool)
{
    return pool->idle + pool->thread_count - pool->started;
}

static void run_task(struct pool *pool, struct task *task)
{
    task->state = TASK_RUNNING;
    pthread_mutex_unlock(&pool->mutex);
    task->run(task);
    pthread_mutex_lock(&pool->mutex);
    task->state = TASK_DONE;
    pthread_cond_broadcast(&pool->work_ended);
}

static void run_waiting_task(struct pool *pool)
{
    struct task *task = pool->tasks;
    pool->tasks = task->next;
    pool->waiting_tasks--;
    run_task(pool, task);
}

static void run_waiting_job(struct pool *pool)
{
    scoped_free struct job *job = pool->jobs;
    pool->jobs = job->next;
    if (!pool->failure.kind) {
        scoped_error struct error err = {};
        pthread_mutex_unlock(&pool->mutex);
        bool done = job->run(job->argument, &err);
        pthread_mutex_lock(&pool->mutex);
        if (!done && !pool->failure.kind)
            error_move(&pool->failure, &err);
    }
    pool->unfinished_jobs--;
    pthread_cond_broadcast(&pool->work_ended);
}

static void *work(void *argument)
{
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->mutex);
    while (!pool->closing) {
        if (pool->tasks) {
            run_waiting_task(pool);
        } else if (pool->jobs) {
            run_waiting_job(pool);
        } else {
            pool->idle++;
            pthread_cond_wait(&pool->work_came, &pool->mutex);
            pool->idle--;
        }
    }
    pthread_mutex_unlock(&pool->mutex);
    return nullptr;
}

static void announce_work(struct pool *pool)
{
    if (pool->started < pool->thread_count) {
        /* Signals belong to the main thread, whose waits they must interrupt. */
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        if (pthread_create(&pool->threads[pool->started], nullptr, work, pool) == 0)
            pool->started++;
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
    }
    pthread_cond_signal(&pool->work_came);
}

static void close_pool(void *argument)
{
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->mutex);
    pool->closing = true;
    pthread_cond_broadcast(&pool->work_came);
    pthread_mutex_unlock(&pool->mutex);
    for (unsigned i = 0; i < pool->started; i++)
        pthread_join(pool->threads[i], nullptr);
    error_clear(&pool->failure);
}

struct pool *pool_new(struct arena *arena, unsigned threads)
{
    struct pool *pool = arena_make(arena, struct pool);
    pthread_mutex_init(&pool->mutex, nullptr);
    pthread_cond_init(&pool->work_came, nullptr);
    pthread_cond_init(&pool->work_ended, nullptr);
    pool->thread_count = threads;
    pool->threads = arena_array(arena, pthread_t, threads);
    arena_defer(arena, close_pool, pool);
    return pool;
}

unsigned pool_threads(const struct pool *pool)
{
    return pool->thread_count;
}

void pool_submit(struct pool *pool, uint64_t weight, bool (*run)(void *argument, struct error *err),
                 void *argument)
{
    struct job *job = memory_alloc(sizeof *job);
    pthread_mutex_lock(&pool->mutex);
    struct job **place = &pool->jobs;
    while (*place && (*place)->weight > weight)
        place = &(*place)->next;
    *job = (struct job){*place, weight, run, argument};
    *place = job;
    pool->unfinished_jobs++;
    announce_work(pool);
    pthread_mutex_unlock(&pool->mutex);
}

bool pool_failed(struct pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    bool failed = pool->failure.kind != ERROR_NONE;
    pthread_mutex_unlock(&pool->mutex);
    return failed;
}

bool pool_wait(struct pool *pool, struct error *err)
{
    pthread_mutex_lock(&pool->mutex);
    while (pool->unfinished_jobs)
        if (pool->started)
            pthread_cond_wait(&pool->work_ended, &pool->mutex);
        else /* the process limit allowed no thread */
            run_waiting_job(pool);
    bool done = !pool->failure.kind || error_move(err, &pool->failure);
    pthread_mutex_unlock(&pool->mutex);
    return done;
}

bool pool_has_free_thread(struct pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    bool has = pool->thread_count > 1 && !pool->jobs && pool->waiting_tasks < free_threads(pool);
    pthread_mutex_unlock(&pool->mutex);
    return has;
}

void pool_fork(struct pool *pool, struct task *task)
{
    pthread_mutex_lock(&pool->mutex);
    /* One task more than there are free threads, so that a thread finds the next as it ends the last. */
    if (pool->thread_count > 1 && !pool->jobs && pool->waiting_tasks <= free_threads(pool)) {
        struct task **last = &pool->tasks;
        while (*last)
            last = &(*last)->next;
        *last = task;
        task->next = nullptr;
        task->state = TASK_WAITING;
        pool->waiting_tasks++;
        announce_work(pool);
    } else {
        run_task(pool, task);
    }
    pthread_mutex_unlock(&pool->mutex);
}

bool pool_is_done(struct pool *pool, const struct task *task)
{
    pthread_mutex_lock(&pool->mutex);
    bool done = task->state == TASK_DONE;
    pthread_mutex_unlock(&pool->mutex);
    return done;
}

void pool_join(struct pool *pool, struct task *task)
{
    pthread_mutex_lock(&pool->mutex);
    /* A task that an idle thread is about to take is left to it: this one has a job to get back to. */
    while (task->state != TASK_DONE)
        if (pool->waiting_tasks > pool->idle)
            run_waiting_task(pool);
        else
            pthread_cond_wait(&pool->work_ended, &pool->mutex);
    pthread_mutex_unlock(&pool->mutex);
}
