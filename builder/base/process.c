#include "base/process.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

const char *process_find(struct arena *arena, const char *name)
{
    struct strv folders = strv_split(arena, getenv("PATH"), ":");
    vec_each(folder, &folders) {
        const char *path = path_join(arena, *folder, name);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return path;
    }
    return nullptr;
}

bool process_start(const struct process *process, pid_t *pid, struct error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    const int streams[] = {process->input, process->output, process->errors};
    for (int i = 0; i < 3; i++)
        if (streams[i])
            posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    if (process->folder)
        posix_spawn_file_actions_addchdir_np(&actions, process->folder);

    /* Worker threads block every signal, which a child must not inherit. */
    sigset_t blocked;
    sigemptyset(&blocked);
    if (process->outlasts_signals) {
        sigaddset(&blocked, SIGINT);
        sigaddset(&blocked, SIGQUIT);
        sigaddset(&blocked, SIGTERM);
        sigaddset(&blocked, SIGHUP);
    }
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int failure = posix_spawnp(pid, process->argv[0], &actions, &attributes, (char *const *)process->argv,
                               process->env ? (char *const *)process->env : environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return !failure || error_errno(err, failure, "cannot run `%s`", process->argv[0]);
}

int process_wait(pid_t pid)
{
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return 1;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool read_back(struct arena *arena, int fd, struct bytes *out, struct error *err)
{
    scoped_reader struct reader *reader = reader_from_file(fd, 0, TO_THE_END);
    scoped_buf struct buf content = {};
    if (!reader_read_all(reader, LIMIT_DOCUMENT_SIZE, &content, err))
        return false;
    *out = buf_to_bytes(&content, arena);
    return true;
}

static bool has_no_reader(int pipe)
{
    struct pollfd end = {pipe};
    return poll(&end, 1, 0) > 0;
}

/* It prints into files in memory, so no pipe can fill up and stall both sides. */
bool process_feed(struct arena *arena, const struct process *process,
                  bool (*feed)(void *argument, struct writer *input, struct error *err), void *argument,
                  struct process_result *out, struct error *err)
{
    scoped_fd int output = memfd_create("stdout", MFD_CLOEXEC), errors = memfd_create("stderr", MFD_CLOEXEC);
    int ends[2];
    if (output < 0 || errors < 0 || pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(err, errno, "cannot run `%s`", process->argv[0]);
    scoped_fd int far = ends[0], near = ends[1];
    fcntl(near, F_SETPIPE_SZ, MIB);
    struct process connected = *process;
    connected.input = far;
    connected.output = output;
    connected.errors = errors;
    pid_t pid;
    if (!process_start(&connected, &pid, err))
        return false;
    fd_release(&far);

    scoped_writer struct writer *input = writer_to_fd(near, process->argv[0]);
    bool fed = feed(argument, input, err) || (has_no_reader(near) && error_catch(err, ERROR_HOST));
    if (!fed) /* or it would take what it has for the whole */
        kill(pid, SIGTERM);
    fd_release(&near);
    out->status = process_wait(pid);
    struct bytes messages;
    if (!fed || !interrupt_check(err) || !read_back(arena, output, &out->output, err) ||
        !read_back(arena, errors, &messages, err))
        return false;
    out->errors = text_trim(arena, (const char *)messages.data);
    return true;
}

static bool feed_bytes(void *argument, struct writer *input, struct error *err)
{
    const struct bytes *bytes = argument;
    return writer_write(input, bytes->data, bytes->len, err);
}

bool process_capture(struct arena *arena, const struct process *process, struct bytes input,
                     struct process_result *out, struct error *err)
{
    return process_feed(arena, process, feed_bytes, &input, out, err);
}

bool process_run(struct arena *arena, const struct process *process, const char **output, struct error *err)
{
    struct process_result result;
    if (!process_capture(arena, process, (struct bytes){}, &result, err))
        return false;
    if (result.status != 0)
        return error_set(err, ERROR_HOST, "`%s` failed with status %d%s%s", path_name(process->argv[0]),
                         result.status, *result.errors ? ":\n" : "", result.errors);
    if (output)
        *output = (const char *)result.output.data;
    return true;
}
