#include "worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    REAP_ATTEMPTS = 500,
    REAP_INTERVAL_US = 10000,
    READS_AT_A_TIME = 64, /* more than a pipe holds, yet an endless printer cannot outrun the timeout */
};

/* Narrows CUDA_VISIBLE_DEVICES to the one GPU, for this process and the programs that it runs. */
static void see_only(int gpu)
{
    char chosen[128];
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    if (list) {
        for (int i = 0; i < gpu && strchr(list, ','); i++)
            list = strchr(list, ',') + 1;
        snprintf(chosen, sizeof chosen, "%.*s", (int)strcspn(list, ","), list);
    } else {
        snprintf(chosen, sizeof chosen, "%d", gpu);
    }
    setenv("CUDA_VISIBLE_DEVICES", chosen, 1);
}

static void begin(struct entry *entry)
{
    entry->started = seconds_now();
    entry->progress = ENTRY_RUNNING;
}

static void finish(struct entry *entry)
{
    entry->result.seconds = seconds_now() - entry->started;
    entry->progress = ENTRY_DONE;
}

static void run_entries(struct machine *machine, struct entry *first, const struct entry *end)
{
    struct trial trial = {.machine = machine, .gpu = &machine->gpus[first->gpu < 0 ? 0 : first->gpu]};
    if (first->gpu >= 0)
        see_only(first->gpu);
    if (first->check->company == COMPANY_IN_TURN)
        setenv("CUDA_CACHE_DISABLE", "1", 1); /* a cached compilation would hide a broken PTX compiler */

    for (struct entry *entry = first; entry < end; entry++) {
        if (entry != first)
            begin(entry);
        trial.result = &entry->result;
        if (entry->needs && entry->needs->result.status == STATUS_FAILED)
            trial_skip(&trial, "the %s check failed", entry->needs->check->name);
        else
            entry->check->run(&trial);
        trial_release(&trial);
        if (entry->result.status == STATUS_FAILED || entry->result.status == STATUS_NONE)
            return; /* the parent finishes it, with what was printed */
        finish(entry);
    }
}

[[noreturn]] static void become_worker(int output, struct machine *machine, struct entry *first,
                                       const struct entry *end)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    run_entries(machine, first, end);
    fflush(stdout);
    _exit(0); /* the libraries' exit handlers take long, and prove nothing */
}

static void cannot_start(struct entry *entry)
{
    trial_fail(&(struct trial){.result = &entry->result}, "cannot start a process: %s", strerror(errno));
    finish(entry);
}

void worker_start(struct worker *worker, struct machine *machine, struct entry *first, struct entry *end)
{
    int ends[2];
    begin(first);
    if (pipe2(ends, O_CLOEXEC) != 0) {
        cannot_start(first);
        return;
    }

    fflush(nullptr);
    pid_t pid = fork();
    if (pid == 0)
        become_worker(ends[1], machine, first, end);
    if (pid < 0) {
        cannot_start(first);
        close(ends[0]);
    } else {
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        *worker = (struct worker){.pid = pid, .output = ends[0], .first = first, .end = end};
    }
    close(ends[1]);
}

static struct entry *latest_entry(const struct worker *worker)
{
    struct entry *entry = worker->first;
    while (entry + 1 < worker->end && entry[1].progress != ENTRY_WAITING)
        entry++;
    return entry;
}

/* A process stuck in the driver survives SIGKILL, so the wait for it is bounded. */
static void kill_worker(const struct worker *worker)
{
    kill(worker->pid, SIGKILL);
    for (int i = 0; i < REAP_ATTEMPTS && waitpid(worker->pid, nullptr, WNOHANG) == 0; i++)
        usleep(REAP_INTERVAL_US);
}

static void record_hang(struct trial *trial, double timeout)
{
    trial_fail(trial, "gave no answer in %g s", timeout);
    trial_hint(
        trial,
        "a library with no machine code for this GPU first compiles its PTX, which can take many minutes: "
        "raise --timeout, or ask `cudabox check --static`; otherwise look for Xid lines in the kernel log");
}

static void record_crash(struct trial *trial, int status)
{
    char end[128];
    program_describe_end(status, end, sizeof end);
    trial_fail(trial, "crashed: its process %s", end);
    trial_hint(trial, "`cudabox check --static` on this image finds missing and mismatched libraries");
}

static void append_printed(struct result *result, const struct tail *printed)
{
    char cause[512];
    size_t used = strlen(result->detail);
    tail_cause(printed, cause, sizeof cause);
    if (*cause)
        snprintf(result->detail + used, sizeof result->detail - used, "; it printed: %s", cause);
}

void worker_tend(struct worker *worker, double timeout)
{
    int status = 0;
    bool ended = waitpid(worker->pid, &status, WNOHANG) != 0;
    for (int i = 0; i < READS_AT_A_TIME; i++)
        if (!tail_read(&worker->printed, worker->output))
            break;
    if (!ended && seconds_now() - latest_entry(worker)->started < timeout)
        return;
    if (!ended)
        kill_worker(worker);
    close(worker->output);
    worker->pid = 0;

    struct entry *entry = latest_entry(worker);
    if (entry->progress == ENTRY_DONE)
        return;
    struct trial trial = {.result = &entry->result};
    if (entry->result.status != STATUS_FAILED) {
        if (ended)
            record_crash(&trial, status);
        else
            record_hang(&trial, timeout);
    }
    append_printed(&entry->result, &worker->printed);
    finish(entry);
}
