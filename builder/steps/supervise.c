#include "steps/supervise.h"

#include "base/file.h"
#include "base/url.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_LINE (64 * KIB)

enum {
    QUOTED_LINES = 40
};

struct transcript {
    const struct supervision *supervision;
    struct buf line;
    struct buf last[QUOTED_LINES]; /* a ring */
    size_t count;
};

static void transcript_release(struct transcript *transcript)
{
    buf_release(&transcript->line);
    for (size_t i = 0; i < QUOTED_LINES; i++)
        buf_release(&transcript->last[i]);
}

static void end_line(struct transcript *transcript)
{
    struct buf *line = &transcript->line, *kept = &transcript->last[transcript->count % QUOTED_LINES];
    while (line->len && line->data[line->len - 1] == '\r')
        line->data[--line->len] = '\0';
    if (!line->len)
        return;
    /* Of a progress bar, only its last state. */
    char *last = strrchr(line->data, '\r');
    last = last ? last + 1 : line->data;
    secrets_mask(transcript->supervision->secrets, last);
    scoped_arena struct arena *arena = arena_new();
    const char *shown = url_scrub(arena, last);
    if (transcript->supervision->ui)
        ui_step(transcript->supervision->ui, "|", "%s", shown);
    kept->len = line->len = 0;
    buf_printf(kept, "\n%s", shown);
    transcript->count++;
}

/* False at the end of the output. */
static bool transcribe(struct transcript *transcript, int output)
{
    char chunk[16 * KIB];
    ssize_t len = read(output, chunk, sizeof chunk);
    for (ssize_t i = 0; i < len; i++) {
        if (chunk[i] != '\n')
            buf_add(&transcript->line, &chunk[i], 1);
        if (chunk[i] == '\n' || transcript->line.len >= LONGEST_LINE)
            end_line(transcript);
    }
    if (len <= 0)
        end_line(transcript);
    return len > 0;
}

static bool report_failure(const struct transcript *transcript, int status, struct error *err)
{
    scoped_buf struct buf lines = {};
    buf_add_text(&lines, transcript->count ? ", after printing:" : " and printed nothing");
    for (size_t i = transcript->count - MIN(transcript->count, QUOTED_LINES); i < transcript->count; i++)
        buf_add_text(&lines, transcript->last[i % QUOTED_LINES].data);
    return error_set(err, ERROR_HOST, "it failed with status %d%s", status, lines.data);
}

/* A system call filter stays on its thread for good, so the sandbox is started from one that then ends. */
struct runner {
    struct sandbox sandbox;
    sem_t listening;
    int listener, status;
    bool ran;
    struct error *err;
};

static void *run(void *argument)
{
    struct runner *runner = argument;
    bool intercepting = owners_intercept(&runner->listener, runner->err);
    sem_post(&runner->listening);
    runner->ran = intercepting && sandbox_run(&runner->sandbox, &runner->status, runner->err);
    close(runner->sandbox.output);
    return nullptr;
}

static void attend(struct transcript *transcript, int output, int listener)
{
    struct pollfd watched[] = {{output, POLLIN}, {listener, POLLIN}};
    for (;;) {
        if (poll(watched, ARRAY_LEN(watched), -1) < 0)
            continue;
        if (watched[1].revents & POLLIN)
            owners_answer(transcript->supervision->owners, listener);
        if (watched[0].revents && !transcribe(transcript, output))
            return;
    }
}

bool supervise(const struct sandbox *sandbox, const struct supervision *supervision, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(err, errno, "cannot start a sandbox");
    scoped_fd int output = ends[0];
    struct runner runner = {*sandbox, .listener = -1, .err = err};
    runner.sandbox.output = runner.sandbox.errors = ends[1];
    sem_init(&runner.listening, 0, 0);
    pthread_t thread;
    int failure = pthread_create(&thread, nullptr, run, &runner);
    if (failure) {
        close(ends[1]);
        return error_errno(err, failure, "cannot start a sandbox");
    }

    /* Ctrl-C must reach the runner, which is the one that can end the sandbox. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    sem_wait(&runner.listening);
    scoped_fd int listener = runner.listener;
    __attribute__((cleanup(transcript_release))) struct transcript transcript = {supervision};
    attend(&transcript, output, listener);
    pthread_join(thread, nullptr);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return runner.ran && (runner.status == 0 || report_failure(&transcript, runner.status, err));
}
