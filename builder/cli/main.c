#include "cli/command.h"

#include "base/cache_prune.h"
#include "base/interrupt.h"
#include "base/text.h"

#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_THREADS = 1024
};

static bool find_command(struct arena *arena, const char *name, const struct command **out, struct error *err)
{
    struct strv names = {};
    for (const struct command *const *command = commands; *command; command++) {
        *out = *command;
        if (text_equal((*command)->name, name))
            return true;
        vec_push(arena, &names, (*command)->name);
    }
    error_set(err, ERROR_USAGE, "there is no command `%s`", name);
    const char *nearest = text_nearest(name, &names);
    return nearest ? error_hint(err, "did you mean `%s`?", nearest) : error_hint(err, "see `cudabox --help`");
}

static bool count_threads(const char *jobs, unsigned *threads, struct error *err)
{
    if (!jobs) {
        cpu_set_t cores;
        *threads = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
        return true;
    }
    char *end;
    long count = strtol(jobs, &end, 10);
    if (*end || count < 1 || count > MOST_THREADS)
        return error_set(err, ERROR_USAGE, "-j takes a number from 1 to %d, not `%s`", MOST_THREADS, jobs);
    *threads = (unsigned)count;
    return true;
}

/* Ctrl-C makes reads fail, and code that probes a file takes that for a fault of the file. */
static bool blame_interruption(struct error *err)
{
    scoped_error struct error interruption = {};
    return err->kind != ERROR_INTERRUPTED && !interrupt_check(&interruption) &&
           error_move(err, &interruption);
}

static bool run_command(struct arena *arena, const char *name, char *const *words, int *status,
                        struct error *err)
{
    const struct command *command = nullptr;
    struct arguments args;
    if (!find_command(arena, name, &command, err) || !arguments_parse(arena, command, words, &args, err))
        return false;
    if (arguments_has(&args, "help")) {
        help_print_command(arena, command);
        return true;
    }

    struct context ctx = {.arena = arena, .offline = arguments_has(&args, "offline")};
    unsigned threads = 0;
    if (!count_threads(arguments_value(&args, "jobs"), &threads, err) || !cache_open(arena, &ctx.cache, err))
        return false;
    ctx.pool = pool_new(arena, threads);
    ctx.ui = ui_new(arena, arguments_has(&args, "quiet"));
    interrupt_watch();
    bool done = command->run(&ctx, &args, err) && (!cache_is_used(ctx.cache) || cache_trim(&ctx, err));
    ui_progress_end(ctx.ui);
    *status = args.status;
    return done || blame_interruption(err);
}

static bool dispatch(char *const *words, int *status, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    if (text_equal(words[0], "help") && words[1])
        return run_command(arena, words[1], (char *[]){"--help", nullptr}, status, err);
    if (!words[0] || text_matches_any(words[0], (const char *[]){"help", "--help", "-h", nullptr})) {
        help_print_overview();
        *status = words[0] ? 0 : 2;
        return true;
    }
    if (text_equal(words[0], "--version"))
        return puts("cudabox " CUDABOX_VERSION) >= 0;
    return run_command(arena, words[0], words + 1, status, err);
}

/* A reader that has left, as `head` does, is no failure. A write may have failed long ago, so errno cannot
 * tell that. */
static bool flush_results(struct error *err)
{
    if ((fflush(stdout) == 0 && !ferror(stdout)) || poll(&(struct pollfd){STDOUT_FILENO}, 1, 0) == 1)
        return true;
    error_set(err, ERROR_HOST, "cannot write the result to stdout");
    return error_hint(err, "if that is a file, see whether its disk is full");
}

int main(int argc, char **argv)
{
    scoped_error struct error err = {};
    int status = 0;
    if (argc > 0 && dispatch(argv + 1, &status, &err) && flush_results(&err))
        return status;
    fflush(stdout);
    error_print(&err);
    return error_exit_status(&err);
}
