#include "remote/relay.h"

#include "base/file.h"
#include "base/process.h"
#include "engine/foreground.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHUNK = 64 * KIB
};

/* The command always has a terminal, so that Ctrl-C and a hang-up reach its whole process group, once.
 * Streams that are not that terminal are pipes. */
struct child {
    struct wire *wire;
    pid_t pid;
    int terminal, pipes[3]; /* our ends; -1 for none */
    bool is_interactive, input_ended;
    struct buf input; /* what it has not taken yet */
};

static void resize(int terminal, struct unpack *size)
{
    struct winsize window = {.ws_row = (unsigned short)unpack_number(size)};
    window.ws_col = (unsigned short)unpack_number(size);
    ioctl(terminal, TIOCSWINSZ, &window);
}

[[noreturn]] static void become_command(const struct strv *argv, const struct strv *env, const char *folder,
                                        int terminal, const int *pipes)
{
    setsid();
    ioctl(terminal, TIOCSCTTY, 0);
    for (int i = 0; i < 3; i++)
        dup2(pipes[i] >= 0 ? pipes[i] : terminal, i);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    signal(SIGINT, SIG_DFL);
    signal(SIGQUIT, SIG_DFL);
    signal(SIGHUP, SIG_DFL);
    vec_each(variable, env)
        putenv((char *)*variable);
    if (chdir(folder) == 0)
        execvp(argv->items[0], (char *const *)argv->items);
    dprintf(STDERR_FILENO, "cudabox: cannot run `%s` on the server: %s\n", argv->items[0], strerror(errno));
    _exit(127);
}

/* `*inner` is the command's end of the terminal. We keep it open, or our own would read as hung up. */
static bool start(struct child *child, struct unpack *request, const char *folder, int *inner,
                  struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct strv argv = unpack_texts(arena, request), env = unpack_texts(arena, request);
    child->is_interactive = unpack_number(request);
    const bool is_terminal[] = {child->is_interactive, child->is_interactive, unpack_number(request)};
    if (!argv.len)
        return wire_garbled(err);
    if (openpty(&child->terminal, inner, nullptr, nullptr, nullptr) != 0)
        return error_errno(err, errno, "cannot open a terminal");
    fcntl(child->terminal, F_SETFD, FD_CLOEXEC);
    fcntl(child->terminal, F_SETFL, O_NONBLOCK);
    fcntl(*inner, F_SETFD, FD_CLOEXEC);
    resize(child->terminal, request);

    int theirs[] = {-1, -1, -1};
    for (int i = 0, ends[2]; i < 3; i++) {
        if (is_terminal[i])
            continue;
        if (pipe2(ends, O_CLOEXEC) != 0)
            return error_errno(err, errno, "cannot make a pipe");
        theirs[i] = ends[i != STDIN_FILENO];
        child->pipes[i] = ends[i == STDIN_FILENO];
        fcntl(child->pipes[i], F_SETFL, O_NONBLOCK);
    }
    child->pid = fork();
    if (child->pid == 0)
        become_command(&argv, &env, folder, *inner, theirs);
    for (int i = 0; i < 3; i++)
        fd_release(&theirs[i]);
    return child->pid > 0 || error_errno(err, errno, "cannot start a process");
}

static int input_of(const struct child *child)
{
    return child->is_interactive ? child->terminal : child->pipes[STDIN_FILENO];
}

static bool feed(struct child *child, struct error *err)
{
    ssize_t taken = child->input.len ? write(input_of(child), child->input.data, child->input.len) : 0;
    if (taken > 0)
        memmove(child->input.data, child->input.data + taken, child->input.len -= (size_t)taken);
    if ((taken < 0 && errno != EAGAIN) || (child->input_ended && !child->input.len))
        fd_release(&child->pipes[STDIN_FILENO]);
    return taken <= 0 || wire_send_number(child->wire, MESSAGE_INPUT, (uint64_t)taken, err);
}

/* Passes on one chunk from each stream that has any. */
static bool pass_output(struct child *child, bool *passed, struct error *err)
{
    const struct {
        int *fd;
        enum message_type type;
    } streams[] = {{&child->pipes[STDOUT_FILENO], MESSAGE_OUTPUT},
                   {&child->pipes[STDERR_FILENO], MESSAGE_ERRORS},
                   {&child->terminal, child->is_interactive ? MESSAGE_OUTPUT : MESSAGE_ERRORS}};
    *passed = false;
    for (size_t i = 0; i < ARRAY_LEN(streams); i++) {
        uint8_t data[CHUNK];
        ssize_t len = read(*streams[i].fd, data, sizeof data);
        if (len == 0)
            fd_release(streams[i].fd);
        if (len > 0 && !wire_send(child->wire, streams[i].type, (struct bytes){data, (size_t)len}, err))
            return false;
        *passed |= len > 0;
    }
    return true;
}

static void deliver_signal(const struct child *child, struct unpack *content)
{
    int number = (int)unpack_number(content);
    bool from_terminal = unpack_number(content);
    if (!from_terminal || ioctl(child->terminal, TIOCSIG, number) != 0)
        kill(child->pid, number);
}

static bool take_message(struct child *child, struct error *err)
{
    struct message message;
    if (!wire_receive(child->wire, &message, err))
        return false;
    switch (message.type) {
    case MESSAGE_INPUT:
        buf_add(&child->input, message.content.rest.data, message.content.rest.len);
        child->input_ended = !message.content.rest.len;
        return true;
    case MESSAGE_CLOSE:
        fd_release(&child->pipes[STDOUT_FILENO]);
        return true;
    case MESSAGE_SIGNAL:
        deliver_signal(child, &message.content);
        return true;
    case MESSAGE_RESIZE:
        resize(child->terminal, &message.content);
        return true;
    default:
        return wire_garbled(err);
    }
}

static bool step(struct child *child, int signals, struct error *err)
{
    struct pollfd ready[] = {{child->wire->in, POLLIN},
                             {signals, POLLIN},
                             {child->terminal, POLLIN},
                             {child->pipes[STDOUT_FILENO], POLLIN},
                             {child->pipes[STDERR_FILENO], POLLIN},
                             {child->input.len ? input_of(child) : -1, POLLOUT}};
    if (!wire_flush(child->wire, err))
        return false;
    bool has_message = wire_has_more(child->wire), passed;
    poll(ready, ARRAY_LEN(ready), has_message ? 0 : -1);
    struct signalfd_siginfo received;
    if (ready[1].revents && read(signals, &received, sizeof received) > 0 && received.ssi_signo != SIGCHLD)
        kill(child->pid, (int)received.ssi_signo);
    return (!(has_message || ready[0].revents) || take_message(child, err)) && feed(child, err) &&
           pass_output(child, &passed, err);
}

static bool has_ended(pid_t pid)
{
    siginfo_t ended = {};
    return waitid(P_PID, (id_t)pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid;
}

static bool attend(struct child *child, int signals, struct error *err)
{
    while (!has_ended(child->pid))
        if (!step(child, signals, err))
            return false;
    /* What it left running may write for ever, so no more is read than a pipe can hold. */
    bool passed = true;
    for (size_t rounds = MIB / CHUNK * 16; passed && rounds; rounds--)
        if (!pass_output(child, &passed, err))
            return false;
    return wire_send_number(child->wire, MESSAGE_DONE, (uint64_t)process_wait(child->pid), err);
}

bool relay_serve(struct wire *wire, struct unpack *request, const char *folder, struct error *err)
{
    struct foreground foreground;
    foreground_begin(&foreground);
    scoped_fd int signals = signalfd(-1, &foreground.held, SFD_CLOEXEC), inner = -1;
    struct child child = {wire, .terminal = -1, .pipes = {-1, -1, -1}};
    bool done = start(&child, request, folder, &inner, err) && attend(&child, signals, err);
    fd_release(&child.terminal);
    for (int i = 0; i < 3; i++)
        fd_release(&child.pipes[i]);
    buf_release(&child.input);
    foreground_end(&foreground);
    return done;
}
