#include "steps/owners.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define UNCHANGED UINT32_MAX

enum {
    MOST_LINKS = 40
};

/* A new file often takes the inode of one just deleted. Its handle or its birth time tells them apart. */
static const char *identify(struct arena *arena, const char *host_path, bool follow)
{
    struct statx status;
    if (statx(AT_FDCWD, host_path, follow ? 0 : AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &status) != 0)
        return nullptr;
    scoped_buf struct buf identity = {};
    buf_printf(&identity, "%llx %llx %x ", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);

    struct file_handle *handle = arena_alloc(arena, sizeof *handle + MAX_HANDLE_SZ);
    handle->handle_bytes = MAX_HANDLE_SZ;
    int mount;
    if (name_to_handle_at(AT_FDCWD, host_path, handle, &mount, follow ? AT_SYMLINK_FOLLOW : 0) == 0)
        for (unsigned i = 0; i < handle->handle_bytes; i++)
            buf_printf(&identity, "%02x", handle->f_handle[i]);
    return buf_to_text(&identity, arena);
}

static const struct owner *look_up(const struct owners *owners, const char *path, const char *identity)
{
    /* Editors give their copy the owner that they see, which is always root, so that says nothing. */
    const struct owner *owner = identity ? map_get(&owners->by_file, identity) : nullptr;
    return owner && (owner->uid || owner->gid) ? owner : map_get(&owners->by_path, path);
}

const struct owner *owners_get(const struct owners *owners, const char *path, const char *host_path)
{
    scoped_arena struct arena *arena = arena_new();
    return look_up(owners, path, identify(arena, host_path, false));
}

void owners_set(struct owners *owners, const char *path, const char *host_path, bool follow,
                struct owner owner)
{
    const char *identity = identify(owners->arena, host_path, follow);
    if (!identity)
        return;
    const struct owner *before = look_up(owners, path, identity) ?: &(struct owner){};
    struct owner *after = arena_make(owners->arena, struct owner);
    after->uid = owner.uid == UNCHANGED ? before->uid : owner.uid;
    after->gid = owner.gid == UNCHANGED ? before->gid : owner.gid;
    map_put(owners->arena, &owners->by_file, identity, after);
    map_put(owners->arena, &owners->by_path, arena_strdup(owners->arena, path), after);
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ON(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)
#define REPORT(call) ON(call, SECCOMP_RET_USER_NOTIF)
#define PRETEND(call) ON(call, SECCOMP_RET_ERRNO | 0)
#ifdef __aarch64__
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#else
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#endif

bool owners_intercept(int *listener, struct error *err)
{
    struct sock_filter filter[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_ARCH, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        LOAD(nr),
#ifdef SYS_chown
        REPORT(SYS_chown),
        REPORT(SYS_lchown),
#endif
        REPORT(SYS_fchown),
        REPORT(SYS_fchownat),
        PRETEND(SYS_setgroups),
        PRETEND(SYS_setuid),
        PRETEND(SYS_setgid),
        PRETEND(SYS_setreuid),
        PRETEND(SYS_setregid),
        PRETEND(SYS_setresuid),
        PRETEND(SYS_setresgid),
        /* The root is scratch, and dpkg would wait for the disk thousands of times. */
        PRETEND(SYS_fsync),
        PRETEND(SYS_fdatasync),
        PRETEND(SYS_sync),
        PRETEND(SYS_syncfs),
        PRETEND(SYS_sync_file_range),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
    *listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                             &(struct sock_fprog){ARRAY_LEN(filter), filter});
    if (*listener >= 0)
        return true;
    error_errno(err, errno, "cannot follow who owns files in the sandbox");
    return error_hint(err,
                      "that takes seccomp notifications: Linux 5.0 or newer, with nothing else listening");
}

/* Any of the calls, in the terms of fchownat. */
struct request {
    int folder;
    uint64_t name; /* an address in the caller; 0 for the descriptor itself */
    struct owner owner;
    bool follow;
};

static struct request decode(const struct seccomp_data *call)
{
    const __u64 *args = call->args;
    if (call->nr == SYS_fchownat)
        return (struct request){(int)args[0], args[1], {args[2], args[3]}, !(args[4] & AT_SYMLINK_NOFOLLOW)};
    if (call->nr == SYS_fchown)
        return (struct request){(int)args[0], 0, {args[1], args[2]}};
    struct request request = {AT_FDCWD, args[0], {args[1], args[2]}};
#ifdef SYS_chown
    request.follow = call->nr == SYS_chown;
#endif
    return request;
}

/* Follows `*path` as a process with this root would. Gives a path in the image, or an errno. */
static int resolve(struct arena *arena, const char *root, bool follow, const char **path)
{
    const char *resolved = "", *rest = *path;
    for (int links = 0; *(rest += strspn(rest, "/"));) {
        const char *name = arena_copy(arena, rest, strcspn(rest, "/"));
        rest += strlen(name);
        if (text_equal(name, ".") || text_equal(name, "..")) {
            resolved = name[1] ? path_parent(arena, resolved) : resolved;
            continue;
        }
        const char *next = path_join(arena, resolved, name);
        const char *link = file_read_link(arena, path_join(arena, root, next));
        if (!link && errno != EINVAL)
            return errno;
        if (!link || (!follow && !*rest)) {
            resolved = next;
        } else if (++links <= MOST_LINKS) {
            resolved = *link == '/' ? "" : resolved;
            rest = arena_printf(arena, "%s%s", link, rest);
        } else {
            return ELOOP;
        }
    }
    *path = resolved;
    return 0;
}

static bool read_name(const char *memory, uint64_t address, char name[PATH_MAX])
{
    scoped_fd int fd = open(memory, O_RDONLY | O_CLOEXEC);
    ssize_t len = pread(fd, name, PATH_MAX, (off_t)address);
    return len > 0 && memchr(name, '\0', len);
}

/* Returns an errno. A caller that changes its paths meanwhile can mislead this only about its own files. */
static int carry_out(struct owners *owners, pid_t caller, struct request request)
{
    scoped_arena struct arena *arena = arena_new();
    const char *process = arena_printf(arena, "/proc/%d", caller);
    char name[PATH_MAX] = "";
    if (request.name && !read_name(path_join(arena, process, "mem"), request.name, name))
        return EFAULT;
    const char *start = request.folder == AT_FDCWD ? path_join(arena, process, "cwd")
                                                   : arena_printf(arena, "%s/fd/%d", process, request.folder);
    const char *start_path = *name == '/' ? "/" : file_read_link(arena, start);
    if (!start_path)
        return EBADF;
    if (!*name) {
        owners_set(owners, start_path + 1, start, true, request.owner);
        return 0;
    }

    const char *root = path_join(arena, process, "root"), *path = path_join(arena, start_path, name);
    int failure = resolve(arena, root, request.follow, &path);
    if (!failure)
        owners_set(owners, path, path_join(arena, root, path), false, request.owner);
    return failure;
}

void owners_answer(struct owners *owners, int listener)
{
    struct seccomp_notif call = {};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
        return; /* the caller was interrupted or killed */
    struct seccomp_notif_resp answer = {.id = call.id,
                                        .error = -carry_out(owners, (pid_t)call.pid, decode(&call.data))};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}
