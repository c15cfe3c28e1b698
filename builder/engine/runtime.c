/* nvidia-container-runtime, driven as Docker and containerd drive it: with an OCI bundle. */
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "engine/engine.h"
#include "engine/foreground.h"
#include "engine/rootfs.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define RUNTIME "nvidia-container-runtime"

static json_t *bind_mount(const char *source, const char *target, bool read_only)
{
    return json_pack("{s:s, s:s, s:s, s:[s, s]}", "destination", target, "type", "bind", "source", source,
                     "options", "rbind", read_only ? "ro" : "rw");
}

static json_t *kernel_mount(struct arena *arena, const char *type, const char *target, const char *options)
{
    struct strv list = strv_split(arena, options, ",");
    return json_pack("{s:s, s:s, s:s, s:o}", "destination", target, "type", type, "source", type, "options",
                     json_from_strv(&list));
}

static json_t *describe_mounts(struct arena *arena, const struct launch *launch)
{
    static const char *const lent[] = {"/proc", "/sys", "/dev/shm", "/etc/resolv.conf", "/etc/hosts"};
    json_t *mounts = json_pack("[o, o, o]", kernel_mount(arena, "tmpfs", "/dev", "nosuid,mode=755"),
                               kernel_mount(arena, "devpts", "/dev/pts", "nosuid,newinstance,ptmxmode=0666"),
                               kernel_mount(arena, "tmpfs", "/tmp", "nosuid,mode=1777"));
    json_array_append_new(mounts, kernel_mount(arena, "tmpfs", launch->home, "nosuid,tmpcopyup"));
    for (size_t i = 0; i < ARRAY_LEN(lent); i++)
        if (file_exists(lent[i]))
            json_array_append_new(mounts, bind_mount(lent[i], lent[i], path_is_within(lent[i], "/etc")));
    vec_each(mount, &launch->mounts)
        json_array_append_new(mounts, bind_mount(mount->source, mount->target, mount->read_only));
    return mounts;
}

static json_t *describe_process(struct arena *arena, const struct launch *launch)
{
    struct map env = launch_environment(arena, launch);
    map_put(arena, &env, "NVIDIA_VISIBLE_DEVICES", launch_visible_devices(arena, launch));
    if (!map_get(&env, "NVIDIA_DRIVER_CAPABILITIES"))
        map_put(arena, &env, "NVIDIA_DRIVER_CAPABILITIES", "compute,utility");
    struct strv variables = environment_list(arena, &env), capabilities = {};
    strv_add(arena, &capabilities, "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_IPC_LOCK",
             launch->privileged ? "CAP_SYS_ADMIN" : nullptr);
    json_auto_t *granted = json_from_strv(&capabilities);
    return json_pack("{s:o, s:o, s:s, s:{s:i, s:i}, s:b, s:{s:O, s:O, s:O}}", "args",
                     json_from_strv(&launch->argv), "env", json_from_strv(&variables), "cwd", launch->folder,
                     "user", "uid", 0, "gid", 0, "noNewPrivileges", true, "capabilities", "bounding", granted,
                     "effective", granted, "permitted", granted);
}

static json_t *describe_namespaces(void)
{
    if (geteuid() == 0)
        return json_pack("{s:[{s:s}]}", "namespaces", "type", "mount");
    return json_pack("{s:[{s:s}, {s:s}], s:[{s:i, s:I, s:i}], s:[{s:i, s:I, s:i}]}", "namespaces", "type",
                     "mount", "type", "user", "uidMappings", "containerID", 0, "hostID",
                     (json_int_t)geteuid(), "size", 1, "gidMappings", "containerID", 0, "hostID",
                     (json_int_t)getegid(), "size", 1);
}

/* The root's files are links into the cache, so it is read-only once the toolkit's hooks have run. */
static bool write_bundle(struct context *ctx, const struct launch *launch, const char **bundle,
                         struct error *err)
{
    const char *root;
    if (!rootfs_private(ctx, launch->image, &root, err) ||
        !cache_scratch(ctx->cache, ctx->arena, bundle, err))
        return false;
    root = file_real_path(ctx->arena, root); /* runc refuses a root that has a link in its path */
    json_auto_t *config =
        json_pack("{s:s, s:{s:s, s:b}, s:o, s:o, s:o}", "ociVersion", "1.0.2", "root", "path", root,
                  "readonly", true, "process", describe_process(ctx->arena, launch), "mounts",
                  describe_mounts(ctx->arena, launch), "linux", describe_namespaces());
    if (!config)
        return error_set(err, ERROR_USAGE,
                         "an OCI runtime takes only commands, variables and paths in UTF-8");
    return file_write(path_join(ctx->arena, *bundle, "config.json"),
                      text_bytes(json_compact(ctx->arena, config)), 0600, err);
}

struct container {
    struct arena *arena;
    const char *bundle, *id;
};

static struct strv command(const struct container *container, const char *verb)
{
    struct strv argv = {};
    strv_add(container->arena, &argv, RUNTIME, "--root",
             path_join(container->arena, container->bundle, "state"), verb);
    return argv;
}

/* Its `run` would start the container with no GPU and say nothing: only `create` applies the toolkit's edits.
 */
static bool create(const struct container *container, const struct launch *launch, pid_t *pid,
                   struct error *err)
{
    struct arena *arena = container->arena;
    const char *pid_file = path_join(arena, container->bundle, "pid");
    struct strv argv = command(container, "create");
    strv_add(arena, &argv, "--bundle", container->bundle, "--pid-file", pid_file, container->id);
    pid_t creator;
    if (!process_start(&(struct process){argv.items, .input = launch->input, .output = launch->output},
                       &creator, err))
        return false;
    int status = process_wait(creator);
    struct bytes text;
    if (status != 0 || !file_read(arena, pid_file, KIB, &text, err)) {
        error_set(err, ERROR_HOST, "`" RUNTIME " create` failed with status %d", status);
        /* Older crun makes the root read-only before the toolkit's hooks have written to it. */
        return error_hint(err, "it needs runc or crun 1.27 or later, and for users other than root "
                               "`no-cgroups = true` in its configuration; `--engine builtin` needs neither");
    }
    *pid = (pid_t)strtol((const char *)text.data, nullptr, 10);
    return true;
}

static bool tell(const struct container *container, const char *verb, const char *option, struct error *err)
{
    struct strv argv = command(container, verb);
    strv_add(container->arena, &argv, option);
    strv_add(container->arena, &argv, container->id);
    return process_run(container->arena, &(struct process){argv.items}, nullptr, err);
}

static bool run_runtime(struct context *ctx, const struct launch *launch, int *status, struct error *err)
{
    struct container container = {ctx->arena, .id = arena_printf(ctx->arena, "cudabox-%08x", arc4random())};
    if (!write_bundle(ctx, launch, &container.bundle, err))
        return false;
    prctl(PR_SET_CHILD_SUBREAPER, 1L); /* the container becomes our child when `create` ends */
    struct foreground foreground;
    foreground_begin(&foreground);
    pid_t pid = 0;
    bool started = create(&container, launch, &pid, err) && tell(&container, "start", nullptr, err);
    if (started)
        *status = foreground_wait(&foreground, pid);
    foreground_end(&foreground);
    scoped_error struct error already_gone = {};
    tell(&container, "delete", "--force", &already_gone);
    return started;
}

static bool find_runtime(struct arena *arena, const char **found, struct error *err)
{
    return engine_find_program(arena, RUNTIME, found, err);
}

const struct engine engine_nvidia_runtime = {"nvidia-runtime", find_runtime, run_runtime};
