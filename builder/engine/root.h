/* A sandbox's file system, put together by a process that is root in a mount namespace of its own. */
#pragma once

#include "engine/sandbox.h"

struct root {
    struct arena *arena;
    const char *stage; /* a folder in memory, for what is not part of the root */
    const char *path;  /* where the root is until it is entered */
    bool writable;
    struct strv created;  /* mount points and their parents, as paths in the root */
    struct strv shadowed; /* folders of a read-only root that have a stand-in in memory */
};

/* Covers `folder` with the stage, and mounts it below that as `writes` asks. */
bool root_open(struct arena *arena, const char *folder, enum sandbox_writes writes, struct root *out,
               struct error *err);
bool root_mount(struct root *root, const struct mount *mount, struct error *err);
/* One of the kernel's file systems, such as proc. */
bool root_mount_kernel(struct root *root, const char *type, const char *target, unsigned long flags,
                       const char *options, struct error *err);
bool root_run_hooks(struct root *root, const struct hooks *hooks, struct error *err);
/* Makes it "/", and detaches the host's files. */
bool root_enter(const struct root *root, bool read_only, struct error *err);
/* From inside: removes the mount points that were made. */
void root_tidy(const struct root *root);
