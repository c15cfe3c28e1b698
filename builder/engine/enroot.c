/* enroot, which Slurm's pyxis uses. The launch is given to it as a configuration script. */
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "engine/engine.h"
#include "engine/rootfs.h"

#include <string.h>

static void add_fstab_field(struct buf *line, const char *text)
{
    for (; *text; text++)
        buf_printf(line, strchr(" \t\n\\", *text) ? "\\%03o" : "%c", *text);
    buf_add_text(line, " ");
}

static void add_mounts(struct arena *arena, const struct launch *launch, struct buf *script)
{
    buf_add_text(script, "mounts() {\n:\n");
    vec_each(mount, &launch->mounts) {
        scoped_buf struct buf line = {};
        add_fstab_field(&line, mount->source);
        add_fstab_field(&line, mount->target);
        buf_printf(&line, "none x-create=auto,rbind,%s", mount->read_only ? "ro" : "rw");
        buf_printf(script, "printf '%%s\\n' %s\n", text_shell_quote(arena, line.data));
    }
    buf_add_text(script, "}\n");
}

/* cudabox's images have their variables in the files that enroot reads, and those are what is being tried. */
static const char *configuration(struct arena *arena, const struct launch *launch, bool sets_own_variables)
{
    scoped_buf struct buf script = {};
    add_mounts(arena, launch, &script);

    const char *capabilities = map_get(&launch->image->env, "NVIDIA_DRIVER_CAPABILITIES");
    struct strv for_hooks = {};
    strv_add(arena, &for_hooks,
             arena_printf(arena, "NVIDIA_VISIBLE_DEVICES=%s", launch_visible_devices(arena, launch)),
             capabilities ? arena_printf(arena, "NVIDIA_DRIVER_CAPABILITIES=%s", capabilities)
                          : "NVIDIA_DRIVER_CAPABILITIES=compute,utility");
    buf_printf(&script, "environ() {\nprintf '%%s\\n' %s\n}\n", text_shell_command(arena, &for_hooks));

    struct map env = sets_own_variables ? launch->env : launch_environment(arena, launch);
    struct strv variables = environment_list(arena, &env);
    if (!map_get(&launch->env, "HOME"))
        strv_add(arena, &variables, arena_printf(arena, "HOME=%s", launch_spare_home(launch)));
    buf_add_text(&script, "rc() {\n");
    vec_each(variable, &variables)
        buf_printf(&script, "command export %s\n", text_shell_quote(arena, *variable));
    buf_printf(&script, "cd %s && exec \"$@\"\n}\n", text_shell_quote(arena, launch->folder));
    return buf_to_text(&script, arena);
}

static bool run_enroot(struct context *ctx, const struct launch *launch, int *status, struct error *err)
{
    struct arena *arena = ctx->arena;
    if (launch->with_gpus && !process_find(arena, "nvidia-container-cli")) {
        error_set(err, ERROR_HOST,
                  "enroot cannot reach the GPUs, because `nvidia-container-cli` is not on PATH");
        return error_hint(err, "install libnvidia-container-tools, or use `--engine builtin`");
    }
    const char *shipped = process_find(arena, "squashfuse") && process_find(arena, "fuse-overlayfs")
                              ? rootfs_shipped(arena, launch->image, "rootfs.sqsh")
                              : nullptr;
    const char *root = nullptr, *scratch;
    if ((!shipped && !rootfs_private(ctx, launch->image, &root, err)) ||
        !cache_scratch(ctx->cache, arena, &scratch, err))
        return false;
    const char *script = path_join(arena, scratch, "launch.conf");
    const char *text = configuration(arena, launch, shipped || rootfs_find(arena, root, IMAGE_LOCK));

    struct map env = {};
    map_put(arena, &env, "ENROOT_ROOTFS_WRITABLE",
            "n"); /* whatever the site's default: its files are the cache's */
    if (root)
        map_put(arena, &env, "ENROOT_DATA_PATH", path_parent(arena, root));
    struct strv argv = {};
    strv_add(arena, &argv, "enroot", "start", "--conf", script, shipped ? shipped : path_name(root));
    strv_add_array(arena, &argv, launch->argv.items);
    return file_write(script, text_bytes(text), 0600, err) &&
           launch_through(arena, launch, &argv, &env, status, err);
}

static bool find_enroot(struct arena *arena, const char **found, struct error *err)
{
    return engine_find_program(arena, "enroot", found, err);
}

const struct engine engine_enroot = {"enroot", find_enroot, run_enroot};
