#include "engine/root.h"

#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/process.h"
#include "base/sha256.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40
};

static const char *outside(const struct root *root, const char *path)
{
    return arena_printf(root->arena, "%s%s", root->path, path);
}

/* Reaches a folder even after something is mounted over it, by a name that needs no quoting in options. */
static const char *descriptor_path(struct arena *arena, int fd)
{
    return arena_printf(arena, "/proc/self/fd/%d", fd);
}

static bool make_read_only(const char *path)
{
    /* A user may not clear the flags that the host's mount has. statvfs numbers these as mount does. */
    const unsigned long locked = ST_NOSUID | ST_NODEV | ST_NOEXEC;
    struct statvfs status;
    return statvfs(path, &status) == 0 &&
           mount(nullptr, path, nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | (status.f_flag & locked),
                 nullptr) == 0;
}

static bool mount_memory(const char *path, mode_t mode)
{
    char options[32];
    snprintf(options, sizeof options, "mode=%o", mode & 01777);
    return mount("tmpfs", path, "tmpfs", MS_NOSUID, options) == 0;
}

static bool make_node(const char *path, bool is_folder)
{
    return (is_folder ? mkdir(path, 0755) : mknod(path, S_IFREG | 0644, 0)) == 0;
}

static bool mirror_entry(struct arena *arena, const char *from, const char *to, bool copy, struct error *err)
{
    struct stat status;
    if (lstat(from, &status) != 0)
        return error_errno(err, errno, "cannot read `%s`", to);
    if (copy && S_ISREG(status.st_mode)) {
        struct bytes content;
        return file_read(arena, from, SIZE_MAX, &content, err) &&
               file_write(to, content, status.st_mode & 0777, err);
    }
    bool done = S_ISLNK(status.st_mode) ? symlink(file_read_link(arena, from), to) == 0
                                        : make_node(to, S_ISDIR(status.st_mode)) &&
                                              mount(from, to, nullptr, MS_BIND | MS_REC, nullptr) == 0;
    return done || error_errno(err, errno, "cannot mount `%s`", to);
}

/* Lets a read-only folder take new entries, with no overlay: it is covered by one in memory, into which its
 * entries are mounted. With `copy` its files are copied instead, so that they can be replaced. */
static bool shadow(struct root *root, const char *folder, bool copy, struct error *err)
{
    const char *path = outside(root, folder);
    scoped_fd int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct strv names;
    struct stat status;
    if (!folder_list(root->arena, path, &names, err))
        return false;
    if (fd < 0 || fstat(fd, &status) != 0 || !mount_memory(path, status.st_mode))
        return error_errno(err, errno, "cannot mount over `%s/`", folder);
    vec_each(name, &names)
        if (!mirror_entry(root->arena, path_join(root->arena, descriptor_path(root->arena, fd), *name),
                          path_join(root->arena, path, *name), copy, err))
            return false;
    vec_push(root->arena, &root->shadowed, folder);
    return true;
}

/* Resolved paths start with a slash, and the root's is "". */
static const char *parent_of(const struct root *root, const char *resolved)
{
    const char *parent = path_parent(root->arena, resolved);
    return text_equal(parent, "/") ? "" : parent;
}

static bool make_changeable(struct root *root, const char *folder, struct error *err)
{
    struct statvfs status;
    return statvfs(outside(root, folder), &status) != 0 || !(status.f_flag & ST_RDONLY) ||
           shadow(root, folder, false, err);
}

static bool create(struct root *root, const char *resolved, bool is_folder, struct error *err)
{
    if (!make_changeable(root, parent_of(root, resolved), err))
        return false;
    if (!make_node(outside(root, resolved), is_folder))
        return error_errno(err, errno, "cannot create `%s` in the image", resolved);
    vec_push(root->arena, &root->created, resolved);
    return true;
}

/* Follows links as they would be followed from inside, and creates what is missing. No other process has this
 * root yet, so the result stays free of links. */
static bool reach(struct root *root, const char *path, bool is_folder, const char **out, struct error *err)
{
    const char *resolved = "", *rest = path;
    for (int links = 0; *(rest += strspn(rest, "/"));) {
        const char *name = arena_copy(root->arena, rest, strcspn(rest, "/"));
        rest += strlen(name);
        if (text_equal(name, ".."))
            resolved = parent_of(root, resolved);
        if (text_equal(name, "..") || text_equal(name, "."))
            continue;

        const char *next = arena_printf(root->arena, "%s/%s", resolved, name);
        const char *link = file_read_link(root->arena, outside(root, next));
        if (!link) {
            if (errno == ENOENT && !create(root, next, is_folder || *rest, err))
                return false;
            resolved = next;
        } else if (++links <= MOST_LINKS) {
            resolved = *link == '/' ? "" : resolved;
            rest = arena_printf(root->arena, "%s%s", link, rest);
        } else {
            return error_errno(err, ELOOP, "cannot reach `%s` in the image", path);
        }
    }
    *out = resolved;
    return true;
}

static bool bind(struct root *root, const char *source, const struct mount *wanted, struct error *err)
{
    struct stat status;
    const char *target;
    if (stat(source, &status) != 0)
        return error_errno(err, errno, "cannot mount `%s`", source);
    if (!reach(root, wanted->target, S_ISDIR(status.st_mode), &target, err))
        return false;
    const char *path = outside(root, target);
    if (mount(source, path, nullptr, MS_BIND | MS_REC, nullptr) != 0)
        return error_errno(err, errno, "cannot mount `%s` at `%s`", source, wanted->target);

    /* Before Linux 5.12, only the topmost mount can be made read-only. */
    struct mount_attr attributes = {.attr_set = MOUNT_ATTR_RDONLY};
    return !wanted->read_only ||
           mount_setattr(AT_FDCWD, path, AT_RECURSIVE, &attributes, sizeof attributes) == 0 ||
           make_read_only(path) || error_errno(err, errno, "cannot make `%s` read-only", wanted->target);
}

static bool bind_text(struct root *root, const struct mount *wanted, struct error *err)
{
    const char *file = path_join(root->arena, root->stage, sha256_of(text_bytes(wanted->target)).hex);
    return file_write(file, text_bytes(wanted->source), 0644, err) && bind(root, file, wanted, err);
}

static bool place_symlink(struct root *root, const struct mount *wanted, struct error *err)
{
    const char *folder;
    if (!reach(root, path_parent(root->arena, wanted->target), true, &folder, err) ||
        !make_changeable(root, folder, err))
        return false;
    const char *path = path_join(root->arena, outside(root, folder), path_name(wanted->target));
    if (unlink(path) != 0 && errno == EBUSY && umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
        unlink(path);
    return symlink(wanted->source, path) == 0 ||
           error_errno(err, errno, "cannot create `%s` in the image", wanted->target);
}

bool root_mount_kernel(struct root *root, const char *type, const char *target, unsigned long flags,
                       const char *options, struct error *err)
{
    const char *resolved;
    return reach(root, target, true, &resolved, err) &&
           (mount(type, outside(root, resolved), type, flags | MS_NOSUID, options) == 0 ||
            error_errno(err, errno, "cannot mount %s at `%s`", type, target));
}

bool root_mount(struct root *root, const struct mount *mount, struct error *err)
{
    const char *resolved;
    switch (mount->kind) {
    case MOUNT_BIND:
        return bind(root, mount->source, mount, err);
    case MOUNT_MEMORY:
        return root_mount_kernel(root, "tmpfs", mount->target, 0, "mode=1777", err);
    case MOUNT_TEXT:
        return bind_text(root, mount, err);
    case MOUNT_SYMLINK:
        return place_symlink(root, mount, err);
    default:
        return reach(root, mount->target, true, &resolved, err);
    }
}

static bool mount_overlay(const struct root *root, const char *lower)
{
    /* An overlay cannot copy a folder whose owner or group is not mapped, as in a project's shared folder. */
    struct stat status;
    if (stat(lower, &status) != 0 || status.st_uid != geteuid() || status.st_gid != getegid())
        return false;
    scoped_fd int stage = open(root->stage, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (stage < 0 || mkdirat(stage, "upper", 0755) != 0 || mkdirat(stage, "work", 0755) != 0)
        return false;
    const char *at = descriptor_path(root->arena, stage);
    const char *options =
        arena_printf(root->arena, "lowerdir=%s,upperdir=%s/upper,workdir=%s/work", lower, at, at);
    /* Users need `userxattr`, which kernels before 5.11 do not know. */
    return mount("overlay", root->path, "overlay", 0, arena_printf(root->arena, "%s,userxattr", options)) ==
               0 ||
           mount("overlay", root->path, "overlay", 0, options) == 0;
}

bool root_open(struct arena *arena, const char *folder, enum sandbox_writes writes, struct root *out,
               struct error *err)
{
    /* NVIDIA's hooks refuse a root that has a link in its path. */
    *out = (struct root){.arena = arena, .stage = file_real_path(arena, folder)};
    if (!out->stage)
        return error_errno(err, errno, "cannot mount `%s`", folder);
    out->path = path_join(arena, out->stage, "root");
    scoped_fd int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0 ||
        !mount_memory(out->stage, 0755) || mkdir(out->path, 0755) != 0)
        return error_errno(err, errno, "cannot mount `%s`", folder);

    const char *lower = descriptor_path(arena, fd);
    if (writes == SANDBOX_DISCARD && mount_overlay(out, lower)) {
        out->writable = true;
        return true;
    }
    out->writable = writes == SANDBOX_IN_PLACE;
    return (mount(lower, out->path, nullptr, MS_BIND, nullptr) == 0 &&
            (out->writable || make_read_only(out->path))) ||
           error_errno(err, errno, "cannot mount `%s`", folder);
}

/* Hooks replace the loader's cache, add files beside its configuration, and keep their own under /run. */
static bool open_to_hooks(struct root *root, struct error *err)
{
    static const char *const folders[] = {"/etc", "/etc/ld.so.conf.d", "/run"};
    for (size_t i = 0; !root->writable && i < ARRAY_LEN(folders); i++) {
        const char *resolved;
        if (!reach(root, folders[i], true, &resolved, err) || !shadow(root, resolved, true, err))
            return false;
    }
    return true;
}

bool root_run_hooks(struct root *root, const struct hooks *hooks, struct error *err)
{
    if (!hooks->len)
        return true;
    /* A hook finds the root as it would under an OCI runtime: through the state and the bundle. */
    json_auto_t *config = json_pack("{s:s, s:{s:s}}", "ociVersion", "1.0.2", "root", "path", root->path);
    json_auto_t *state = json_pack("{s:s, s:s, s:s, s:i, s:s}", "ociVersion", "1.0.2", "id", "cudabox",
                                   "status", "creating", "pid", getpid(), "bundle", root->stage);
    if (!open_to_hooks(root, err) ||
        !json_write_file(path_join(root->arena, root->stage, "config.json"), config, err))
        return false;

    vec_each(hook, hooks) {
        struct strv argv = {};
        strv_add(root->arena, &argv, hook->path);
        strv_add_array(root->arena, &argv, hook->argv.len ? hook->argv.items + 1 : nullptr);
        const struct process process = {argv.items,
                                        hook->env.len ? hook->env.items : (const char *[]){nullptr}};
        struct process_result result;
        if (!process_capture(root->arena, &process, text_bytes(json_compact(root->arena, state)), &result,
                             err))
            return error_context(err, "running a hook");
        if (result.status != 0)
            return error_set(err, ERROR_HOST, "the hook `%s %s` failed with status %d:\n%s", hook->path,
                             argv.len > 1 ? argv.items[1] : "", result.status, result.errors);
    }
    return true;
}

bool root_enter(const struct root *root, bool read_only, struct error *err)
{
    vec_each(folder, &root->shadowed)
        if (read_only && !make_read_only(outside(root, *folder)))
            return error_errno(err, errno, "cannot make `%s/` read-only", *folder);
    /* This stacks the old root on the new one, so it needs no folder of its own. */
    return (chdir(root->path) == 0 && syscall(SYS_pivot_root, ".", ".") == 0 &&
            umount2(".", MNT_DETACH) == 0 && chdir("/") == 0) ||
           error_errno(err, errno, "cannot enter the image");
}

void root_tidy(const struct root *root)
{
    for (size_t i = root->created.len; i-- > 0;) {
        const char *path = root->created.items[i];
        umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW);
        remove(path); /* a folder that the command has filled stays */
    }
}
