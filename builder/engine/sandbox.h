/* Runs a command with a folder as its root, with no privilege and no helper program: a user namespace with
 * one mapped ID, mounts and pivot_root. The command has only the environment and the host's files that it is
 * given. It always has /proc, a small /dev and a writable /tmp. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum sandbox_writes {
    /* Writes go to memory and are dropped. A kernel that has no overlay for users gives a read-only root. */
    SANDBOX_DISCARD,
    SANDBOX_READ_ONLY,
    /* Writes change the folder. An isolated sandbox removes the mount points that it had to make. */
    SANDBOX_IN_PLACE,
};

enum mount_kind {
    MOUNT_BIND,    /* `source` is a file or folder on the host */
    MOUNT_MEMORY,  /* an empty folder */
    MOUNT_TEXT,    /* a file that holds `source` */
    MOUNT_SYMLINK, /* a link that holds `source`; it replaces a file or link */
    MOUNT_FOLDER,  /* only makes the folder, if the root lacks it */
};

struct mount {
    enum mount_kind kind;
    const char *source;
    const char *target; /* resolved inside the root, and made if missing */
    bool read_only;
};

struct mounts {
    struct mount *items;
    size_t len, cap;
};

/* A host's program that edits the root after the mounts, as an OCI createContainer hook does. */
struct hook {
    const char *path;
    struct strv argv, env;
};

struct hooks {
    struct hook *items;
    size_t len, cap;
};

struct sandbox {
    const char *root;
    enum sandbox_writes writes;
    struct mounts mounts; /* in order */
    struct hooks hooks;

    struct strv argv;          /* argv[0] is looked up on the PATH of `env` */
    struct strv env;           /* "NAME=VALUE" */
    const char *folder;        /* Null for "/" */
    int input, output, errors; /* descriptors for its standard streams; 0 for ours */

    /* For packages' code. It runs as root, with its own processes, host name and /dev/shm, umask 022, and no
     * terminal, /sys or other descriptors; its default input is empty. Nothing that it starts outlives it.
     * Otherwise the command is the user's own: it has the user's ID, terminal, signals and /dev/shm. */
    bool isolated;
    bool no_network; /* only a loopback of its own. With a network it has the host's resolver files */
    bool fake_chown; /* changing a file's owner succeeds and does nothing, since only one ID exists */
    bool privileged; /* if the user is root, the command keeps all of root's capabilities */
};

/* `*status` is as a shell gives it, 127 for a command that is missing. An error means that the command did
 * not start, or that an isolated one was interrupted. A host that forbids user namespaces is explained. */
bool sandbox_run(const struct sandbox *sandbox, int *status, struct error *err);
/* Whether this user can have a sandbox on this host, and if not why. */
bool sandbox_probe(struct error *err);
