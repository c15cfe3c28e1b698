#include "engine/privilege.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct setting {
    const char *file;
    long forbidding;
    const char *reason, *remedy;
} settings[] = {
    {"/proc/sys/user/max_user_namespaces", 0, "user.max_user_namespaces is 0",
     "sysctl user.max_user_namespaces=15000"},
    {"/proc/sys/kernel/unprivileged_userns_clone", 0, "kernel.unprivileged_userns_clone is 0",
     "sysctl kernel.unprivileged_userns_clone=1"},
    {"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", 1, "AppArmor restricts them",
     "sysctl kernel.apparmor_restrict_unprivileged_userns=0"},
};

static bool forbids(const struct setting *setting)
{
    char value[32] = "";
    scoped_fd int fd = open(setting->file, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read(fd, value, sizeof value - 1) > 0 &&
           strtol(value, nullptr, 10) == setting->forbidding;
}

#define WITHOUT_NAMESPACES                                                                                   \
    "`--engine apptainer` and `--engine docker` can run an image without them, and `cudabox use` needs none"

static bool explain_refusal(int number, struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(settings); i++)
        if (forbids(&settings[i])) {
            error_set(err, ERROR_HOST, "this host forbids user namespaces: %s", settings[i].reason);
            return error_hint(err, "an administrator can allow them with `%s`; " WITHOUT_NAMESPACES,
                              settings[i].remedy);
        }
    error_errno(err, number, "this host forbids user namespaces");
    return error_hint(err, "a chroot forbids them, and so does a container unless it was started with "
                           "`--security-opt seccomp=unconfined`; " WITHOUT_NAMESPACES);
}

static bool map_id(const char *file, unsigned inside, unsigned outside)
{
    scoped_fd int fd = open(file, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && dprintf(fd, "%u %u 1\n", inside, outside) > 0;
}

static bool deny_setgroups(void)
{
    scoped_fd int fd = open("/proc/self/setgroups", O_WRONLY | O_CLOEXEC);
    return fd < 0 ? errno == ENOENT : dprintf(fd, "deny") > 0;
}

bool privilege_enter(uid_t uid, gid_t gid, int flags, struct error *err)
{
    uid_t outer_uid = geteuid();
    gid_t outer_gid = getegid();
    return (unshare(CLONE_NEWUSER | flags) == 0 && deny_setgroups() &&
            map_id("/proc/self/uid_map", uid, outer_uid) && map_id("/proc/self/gid_map", gid, outer_gid)) ||
           explain_refusal(errno, err);
}

bool privilege_limit(struct error *err)
{
    /* Docker's default set without device nodes and raw sockets, with pinned memory for RDMA. */
    const uint64_t kept = 1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER | 1U << CAP_FSETID |
                          1U << CAP_KILL | 1U << CAP_SETGID | 1U << CAP_SETUID | 1U << CAP_NET_BIND_SERVICE |
                          1U << CAP_IPC_LOCK | 1U << CAP_SYS_CHROOT | 1U << CAP_AUDIT_WRITE |
                          1U << CAP_SETFCAP;
    for (unsigned long capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++)
        if (!(kept >> capability & 1) && prctl(PR_CAPBSET_DROP, capability) != 0)
            return error_errno(err, errno, "cannot drop capabilities");
    return prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 ||
           error_errno(err, errno, "cannot drop privileges");
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define PRETEND(call)                                                                                        \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 0)
#ifdef __aarch64__
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#define OLDER_CALLS
#else
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#define OLDER_CALLS PRETEND(SYS_chown), PRETEND(SYS_lchown),
#endif

bool privilege_fake_chown(struct error *err)
{
    struct sock_filter filter[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_ARCH, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        LOAD(nr),
        PRETEND(SYS_fchown),
        PRETEND(SYS_fchownat),
        OLDER_CALLS BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ARRAY_LEN(filter), filter}) == 0 ||
           error_errno(err, errno, "cannot install a system call filter");
}
