#include "cli/launch.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "engine/engine.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Where the current folder goes if its own path would hide a part of the image. */
#define SPARE_FOLDER "/mnt/work"

const char *launch_place_for(const char *folder)
{
    static const char *const trees[] = {"/bin",       "/dev",  "/etc",  "/lib", "/lib64",
                                        "/opt/conda", "/proc", "/sbin", "/sys", "/usr"};
    for (size_t i = 0; i < ARRAY_LEN(trees); i++)
        if (path_is_within(folder, trees[i]))
            return SPARE_FOLDER;
    return text_matches_any(folder, (const char *[]){"/", "/opt", "/var", nullptr}) ? SPARE_FOLDER : folder;
}

static bool real_path(struct arena *arena, const char *path, const char **out, struct error *err)
{
    *out = file_real_path(arena, path);
    return *out || error_errno(err, errno, "cannot mount `%s`", path);
}

/* With --on, no shell has seen the path on the host whose home is meant. */
static const char *in_home(struct arena *arena, const char *path)
{
    const char *home = getenv("HOME");
    return home && path_is_within(path, "~") ? arena_printf(arena, "%s%s", home, path + 1) : path;
}

static bool parse_mount(struct arena *arena, const char *text, struct mount *out, struct error *err)
{
    struct strv parts = strv_split(arena, text, ":");
    const char *last = parts.len > 1 ? parts.items[parts.len - 1] : "";
    *out = (struct mount){MOUNT_BIND, .read_only = text_equal(last, "ro")};
    size_t paths = parts.len - (out->read_only || text_equal(last, "rw"));
    if (paths < 1 || paths > 2 || (paths == 2 && (*parts.items[1] != '/' || !parts.items[1][1]))) {
        error_set(err, ERROR_USAGE, "cannot make sense of `--mount %s`", text);
        return error_hint(err, "write `--mount data:/data`, with an absolute path below / after the colon, "
                               "and `:ro` at the end to forbid writing");
    }
    const char *from = in_home(arena, parts.items[0]);
    out->target = paths == 2 ? parts.items[1] : file_absolute(arena, from);
    return real_path(arena, from, &out->source, err);
}

static bool add_mounts(struct arena *arena, const struct arguments *args, struct launch *launch,
                       struct error *err)
{
    struct mount here = {MOUNT_BIND, .target = arguments_value(args, "at")};
    if (here.target && (*here.target != '/' || !here.target[1]))
        return error_set(err, ERROR_USAGE, "--at needs an absolute path below /, not `%s`", here.target);
    if (!real_path(arena, ".", &here.source, err))
        return false;
    launch->folder = here.target = here.target ? here.target : launch_place_for(here.source);
    vec_push(arena, &launch->mounts, here);

    struct strv wanted = arguments_values(args, "mount");
    vec_each(text, &wanted) {
        struct mount mount;
        if (!parse_mount(arena, *text, &mount, err))
            return false;
        vec_push(arena, &launch->mounts, mount);
    }
    return true;
}

static bool parse_variables(struct arena *arena, const struct arguments *args, struct map *env,
                            struct error *err)
{
    struct strv wanted = arguments_values(args, "env");
    vec_each(text, &wanted) {
        size_t len = strcspn(*text, "=");
        const char *name = arena_copy(arena, *text, len),
                   *value = (*text)[len] ? *text + len + 1 : getenv(name);
        if (!len)
            return error_set(err, ERROR_USAGE, "--env takes NAME=VALUE or NAME, not `%s`", *text);
        if (value)
            map_put(arena, env, name, value);
    }
    return true;
}

/* With no command, the image's own runs in the image's own folder, unless it is only a shell. */
static void choose_command(struct arena *arena, const struct arguments *args, struct launch *launch)
{
    const struct image *image = launch->image;
    launch->argv = args->command;
    if (launch->argv.len)
        return;
    strv_add_array(arena, &launch->argv, image->entrypoint.items);
    strv_add_array(arena, &launch->argv, image->cmd.items);
    if (!launch->argv.len)
        strv_add(arena, &launch->argv, "/bin/sh", "-c", "test -x /bin/bash && exec /bin/bash; exec /bin/sh");
    else if (image->workdir && *image->workdir &&
             (launch->argv.len > 1 ||
              !text_matches_any(path_name(launch->argv.items[0]), (const char *[]){"sh", "bash", nullptr})))
        launch->folder = image->workdir;
}

bool launch_here(struct context *ctx, struct arguments *args, const struct image *image, struct error *err)
{
    struct arena *arena = ctx->arena;
    struct launch launch;
    const struct engine *engine;
    if (!launch_prepare(arena, image, arguments_value(args, "gpus"), &launch, err) ||
        !add_mounts(arena, args, &launch, err) || !parse_variables(arena, args, &launch.env, err) ||
        !engine_choose(arena, arguments_value(args, "engine"), launch.with_gpus, &engine, err))
        return false;
    launch.read_only = arguments_has(args, "read-only");
    launch.privileged = arguments_has(args, "privileged");
    choose_command(arena, args, &launch);
    ui_progress_end(ctx->ui);
    return engine->run(ctx, &launch, &args->status, err);
}
