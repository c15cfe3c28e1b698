#include "engine/sandbox.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/pack.h"
#include "base/path.h"
#include "base/text.h"
#include "engine/foreground.h"
#include "engine/privilege.h"
#include "engine/root.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOST_NAME "cudabox"

/* What the processes inside know. Everything down to go_inside runs there. */
struct inside {
    const struct sandbox *sandbox;
    struct arena *arena;
    int failure; /* a file in memory that takes an error out */
    uid_t uid;
    gid_t gid;
    struct root root;
    struct error err;
};

[[noreturn]] static void fail(const struct inside *in)
{
    scoped_buf struct buf record = {};
    pack_text(&record, in->err.cause);
    pack_text(&record, in->err.hint);
    _exit(write(in->failure, record.data, record.len) < 0 ? 126 : 125);
}

static bool start_loopback(struct error *err)
{
    scoped_fd int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK};
    return ioctl(fd, SIOCSIFFLAGS, &request) == 0 ||
           error_errno(err, errno, "cannot start the loopback network");
}

static bool enter_namespaces(struct inside *in)
{
    const struct sandbox *sandbox = in->sandbox;
    int flags = CLONE_NEWNS | (sandbox->no_network ? CLONE_NEWNET : 0) |
                (sandbox->isolated ? CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS : 0);
    /* Root needs no user namespace, and in one would lose sight of other users' files. */
    bool entered = !sandbox->isolated && in->uid == 0 && unshare(flags) == 0;
    if (!entered && !privilege_enter(0, 0, flags, &in->err))
        return false;
    if (sandbox->isolated && sethostname(HOST_NAME, strlen(HOST_NAME)) != 0)
        return error_errno(&in->err, errno, "cannot set the host name");
    return !sandbox->no_network || start_loopback(&in->err);
}

static bool add(struct inside *in, enum mount_kind kind, const char *source, const char *target)
{
    return root_mount(&in->root, &(struct mount){kind, source, target}, &in->err);
}

/* Those of the host's paths that exist, at the same place. */
static bool lend(struct inside *in, bool read_only, const char *const *paths)
{
    for (; *paths; paths++)
        if (file_exists(*paths) &&
            !root_mount(&in->root, &(struct mount){MOUNT_BIND, *paths, *paths, read_only}, &in->err))
            return false;
    return true;
}

static bool mount_devices(struct inside *in)
{
    static const char *const devices[] = {"/dev/null",   "/dev/zero",    "/dev/full", "/dev/tty",
                                          "/dev/random", "/dev/urandom", nullptr};
    static const char *const links[][2] = {{"/proc/self/fd", "/dev/fd"},
                                           {"fd/0", "/dev/stdin"},
                                           {"fd/1", "/dev/stdout"},
                                           {"fd/2", "/dev/stderr"},
                                           {"pts/ptmx", "/dev/ptmx"}};
    if (!root_mount_kernel(&in->root, "tmpfs", "/dev", 0, "mode=755", &in->err) ||
        !lend(in, false, devices) ||
        !root_mount_kernel(&in->root, "devpts", "/dev/pts", 0, "newinstance,ptmxmode=0666,mode=620",
                           &in->err))
        return false;
    for (size_t i = 0; i < ARRAY_LEN(links); i++)
        if (!add(in, MOUNT_SYMLINK, links[i][0], links[i][1]))
            return false;
    if (in->sandbox->isolated)
        return add(in, MOUNT_MEMORY, nullptr, "/dev/shm");

    /* The user's terminal needs a name inside, or programs take it for none. */
    const char *terminal = ttyname(STDIN_FILENO);
    return lend(in, false, (const char *[]){"/dev/shm", "/dev/infiniband", "/dev/gdrdrv", nullptr}) &&
           (!terminal || add(in, MOUNT_BIND, terminal, "/dev/console"));
}

static bool mount_kernel_views(struct inside *in)
{
    if (!in->sandbox->isolated)
        return lend(in, false, (const char *[]){"/proc", "/sys", nullptr});
    /* A container that masks parts of /proc allows no new one. The host's shows its processes, but the user
     * namespace keeps their environment and files closed. */
    return root_mount_kernel(&in->root, "proc", "/proc", MS_RDONLY | MS_NODEV | MS_NOEXEC, nullptr,
                             &in->err) ||
           lend(in, true, (const char *[]){"/proc", nullptr});
}

static bool mount_resolver(struct inside *in)
{
    if (in->sandbox->no_network)
        return add(in, MOUNT_TEXT, "127.0.0.1 localhost " HOST_NAME "\n::1 localhost\n", "/etc/hosts");
    return lend(in, true, (const char *[]){"/etc/resolv.conf", "/etc/hosts", nullptr});
}

static bool enter_root(struct inside *in)
{
    const struct sandbox *sandbox = in->sandbox;
    if (!root_open(in->arena, sandbox->root, sandbox->writes, &in->root, &in->err) ||
        !mount_kernel_views(in) || !mount_devices(in) ||
        !add(in, in->root.writable ? MOUNT_FOLDER : MOUNT_MEMORY, nullptr, "/tmp") || !mount_resolver(in))
        return false;
    vec_each(mount, &sandbox->mounts)
        if (!root_mount(&in->root, mount, &in->err))
            return false;
    return root_run_hooks(&in->root, &sandbox->hooks, &in->err) &&
           root_enter(&in->root, sandbox->writes == SANDBOX_READ_ONLY, &in->err);
}

static bool give_up_privileges(struct inside *in)
{
    const struct sandbox *sandbox = in->sandbox;
    /* Mounts and hooks needed root. A second namespace, inside the first, gives the user's own ID back. */
    if (!sandbox->isolated && in->uid != 0 && !privilege_enter(in->uid, in->gid, 0, &in->err))
        return false;
    return (sandbox->privileged || privilege_limit(&in->err)) &&
           (!sandbox->fake_chown || privilege_fake_chown(&in->err));
}

[[noreturn]] static void become_command(struct inside *in)
{
    const struct sandbox *sandbox = in->sandbox;
    if (!give_up_privileges(in))
        fail(in);
    if (sandbox->folder && chdir(sandbox->folder) != 0) {
        error_errno(&in->err, errno, "cannot start in `%s`", sandbox->folder);
        fail(in);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    environ = sandbox->env.len ? (char **)sandbox->env.items : (char *[]){nullptr};
    execvp(sandbox->argv.items[0], (char *const *)sandbox->argv.items);
    bool missing = errno == ENOENT;
    dprintf(STDERR_FILENO, "cudabox: cannot run `%s` in the image: %s\n", sandbox->argv.items[0],
            strerror(errno));
    _exit(missing ? 127 : 126);
}

static pid_t fork_inside(struct inside *in)
{
    pid_t child = fork();
    if (child < 0) {
        error_errno(&in->err, errno, "cannot start a process");
        fail(in);
    }
    return child;
}

static void close_inherited(struct inside *in)
{
    struct strv open_now = {};
    if (!folder_list(in->arena, "/proc/self/fd", &open_now, &in->err))
        fail(in);
    vec_each(name, &open_now) {
        int fd = (int)strtol(*name, nullptr, 10);
        if (fd > STDERR_FILENO && fd != in->failure)
            close(fd);
    }
}

/* The first process of an isolated sandbox. */
[[noreturn]] static void be_init(struct inside *in)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsid();
    close_inherited(in);
    if (!enter_root(in))
        fail(in);
    prctl(PR_SET_DUMPABLE, 0L); /* its memory holds the user's environment */
    pid_t command = fork_inside(in);
    if (command == 0)
        become_command(in);

    siginfo_t ended;
    while (waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT) == 0 && ended.si_pid != command)
        process_wait(ended.si_pid);
    int status = process_wait(command);
    kill(-1, SIGKILL); /* in this namespace only */
    while (wait(nullptr) > 0)
        continue;
    if (in->sandbox->writes == SANDBOX_IN_PLACE)
        root_tidy(&in->root);
    _exit(status);
}

/* SIGPIPE keeps its handler until the exec, because a hook may end without reading its input. */
static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        if (number != SIGPIPE && signal(number, SIG_DFL) == SIG_IGN)
            signal(number, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
}

static void connect_streams(const struct sandbox *sandbox)
{
    scoped_fd int nothing = sandbox->isolated ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1;
    const int streams[] = {sandbox->input ? sandbox->input : nothing, sandbox->output, sandbox->errors};
    for (int i = 0; i < 3; i++)
        if (streams[i] > 0)
            dup2(streams[i], i);
}

[[noreturn]] static void go_inside(const struct sandbox *sandbox, int failure)
{
    struct inside in = {sandbox, arena_new(), failure, geteuid(), getegid()};
    reset_signals();
    connect_streams(sandbox);
    mode_t users_mask = umask(022);
    if (!enter_namespaces(&in))
        fail(&in);
    if (sandbox->isolated) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pid_t init = fork_inside(&in);
        if (init == 0)
            be_init(&in);
        _exit(process_wait(init));
    }
    if (!enter_root(&in))
        fail(&in);
    umask(users_mask);
    become_command(&in);
}

static bool check_started(int failure, struct error *err)
{
    scoped_reader struct reader *reader = reader_from_file(failure, 0, TO_THE_END);
    scoped_buf struct buf record = {};
    if (!reader_read_all(reader, SIZE_MAX, &record, err))
        return false;
    if (!record.len)
        return true;
    struct unpack fields = {buf_bytes(&record)};
    error_set(err, ERROR_HOST, "%s", unpack_text(&fields));
    const char *hint = unpack_text(&fields);
    return hint && error_hint(err, "%s", hint);
}

static bool run_isolated(const struct sandbox *sandbox, int failure, int *status, struct error *err)
{
    pid_t child = fork();
    if (child == 0)
        go_inside(sandbox, failure);
    if (child < 0)
        return error_errno(err, errno, "cannot start a process");
    while (interrupt_check(err) && waitid(P_PID, (id_t)child, &(siginfo_t){}, WEXITED | WNOWAIT) != 0 &&
           errno == EINTR)
        continue;
    kill(child, SIGKILL); /* nothing to one that has ended */
    *status = process_wait(child);
    return interrupt_check(err);
}

static bool run_in_foreground(const struct sandbox *sandbox, int failure, int *status, struct error *err)
{
    struct foreground foreground;
    foreground_begin(&foreground);
    pid_t child = fork();
    if (child == 0)
        go_inside(sandbox, failure);
    bool started = child > 0 || error_errno(err, errno, "cannot start a process");
    if (started)
        *status = foreground_wait(&foreground, child);
    foreground_end(&foreground);
    return started;
}

bool sandbox_run(const struct sandbox *sandbox, int *status, struct error *err)
{
    scoped_fd int failure = memfd_create("failure", MFD_CLOEXEC);
    if (failure < 0)
        return error_errno(err, errno, "cannot start a sandbox");
    return (sandbox->isolated ? run_isolated : run_in_foreground)(sandbox, failure, status, err) &&
           check_started(failure, err);
}

bool sandbox_probe(struct error *err)
{
    scoped_fd int failure = memfd_create("failure", MFD_CLOEXEC);
    pid_t child = failure < 0 ? -1 : fork();
    if (child == 0) {
        struct inside in = {&(struct sandbox){}, .failure = failure, .uid = geteuid()};
        if (!enter_namespaces(&in))
            fail(&in);
        _exit(0);
    }
    if (child < 0)
        return error_errno(err, errno, "cannot start a process");
    process_wait(child);
    return check_started(failure, err);
}
