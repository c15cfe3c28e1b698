/* The two engines that use cudabox's own sandbox. They differ in who says what the driver consists of. */
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "engine/cdi.h"
#include "engine/driver.h"
#include "engine/rootfs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Many programs, Triton among them, fail if their ID has no name. */
static void add_account(struct arena *arena, struct sandbox *sandbox, const char *file, unsigned id,
                        const char *entry)
{
    scoped_error struct error ignored = {};
    const char *path = rootfs_find(arena, sandbox->root, file);
    struct bytes known = text_bytes("");
    if (path)
        file_read(arena, path, MIB, &known, &ignored);
    /* The first entry with an ID is the one that counts. */
    if (id != 0)
        vec_push(arena, &sandbox->mounts,
                 (struct mount){MOUNT_TEXT, arena_printf(arena, "%s\n%s", entry, known.data), file});
}

static void add_user(struct arena *arena, const struct launch *launch, struct sandbox *sandbox)
{
    const char *name = getenv("USER");
    name = name && *name && !strpbrk(name, ":\n") && !text_equal(name, "root") ? name : "user";
    const char *home = strpbrk(launch->home, ":\n") ? "/tmp" : launch->home;
    add_account(arena, sandbox, "/etc/passwd", geteuid(),
                arena_printf(arena, "%s:x:%u:%u::%s:/bin/sh", name, geteuid(), getegid(), home));
    add_account(arena, sandbox, "/etc/group", getegid(), arena_printf(arena, "%s:x:%u:", name, getegid()));
    vec_push(arena, &sandbox->mounts, (struct mount){MOUNT_FOLDER, .target = launch->home});
}

typedef bool lend_gpus(struct arena *arena, const struct launch *launch, struct sandbox *sandbox,
                       struct map *env, struct error *err);

static bool run_in_sandbox(struct context *ctx, const struct launch *launch, lend_gpus *lend, int *status,
                           struct error *err)
{
    struct arena *arena = ctx->arena;
    struct sandbox sandbox = {
        .writes = launch->read_only ? SANDBOX_READ_ONLY : SANDBOX_DISCARD,
        .argv = launch->argv,
        .folder = launch->folder,
        .input = launch->input,
        .output = launch->output,
        .privileged = launch->privileged,
    };
    struct map env = launch_environment(arena, launch);
    if (!rootfs_shared(ctx, launch->image, &sandbox.root, err) ||
        (launch->with_gpus && !lend(arena, launch, &sandbox, &env, err)))
        return false;
    add_user(arena, launch, &sandbox);
    vec_each(mount, &launch->mounts)
        vec_push(arena, &sandbox.mounts, *mount);
    sandbox.env = environment_list(arena, &env);
    return sandbox_run(&sandbox, status, err);
}

static bool find_builtin(struct arena *arena, const char **found, struct error *err)
{
    (void)arena;
    *found = geteuid() == 0 ? "mount namespaces" : "user namespaces";
    return sandbox_probe(err);
}

static bool run_builtin(struct context *ctx, const struct launch *launch, int *status, struct error *err)
{
    return run_in_sandbox(ctx, launch, driver_lend, status, err);
}

const struct engine engine_builtin = {"builtin", find_builtin, run_builtin};

static bool find_cdi(struct arena *arena, const char **found, struct error *err)
{
    json_t *spec;
    *found = cdi_find(arena, &spec);
    *found = *found ? *found : process_find(arena, "nvidia-ctk");
    if (*found)
        return true;
    error_set(err, ERROR_HOST,
              "there is no CDI spec for " CDI_KIND ", and no `nvidia-ctk` on PATH to write one");
    return error_hint(err, "install nvidia-container-toolkit, or use `--engine builtin`");
}

static bool edits_from(struct arena *arena, const json_t *spec, const struct launch *launch,
                       struct cdi_edits *out, struct error *err)
{
    struct strv devices = strv_split(arena, launch_visible_devices(arena, launch), ",");
    if (!cdi_edits(arena, spec, &devices, out, err))
        return false;
    vec_each(mount, &out->mounts)
        if (mount->kind == MOUNT_BIND && !file_exists(mount->source))
            return error_set(err, ERROR_HOST, "the CDI spec is out of date: it names `%s`, which is gone",
                             mount->source);
    return true;
}

static bool generate_spec(struct arena *arena, const char *program, json_t **spec, struct error *err)
{
    const char *text;
    const struct process generate = {(const char *[]){program, "cdi", "generate", "--format=json", nullptr}};
    return (process_run(arena, &generate, &text, err) &&
            cdi_parse(arena, text_bytes(text), "nvidia.json", spec, err)) ||
           error_hint(err, "`--engine builtin` finds the driver without nvidia-container-toolkit");
}

/* A spec goes stale with every driver upgrade, so the toolkit is asked for a new one where it must be. */
static bool read_edits(struct arena *arena, const struct launch *launch, struct cdi_edits *out,
                       struct error *err)
{
    json_t *spec;
    const char *file = cdi_find(arena, &spec), *generator = process_find(arena, "nvidia-ctk");
    if (file && edits_from(arena, spec, launch, out, err))
        return true;
    if (!generator)
        return error_hint(
            err, "have `%s` written anew by `nvidia-ctk cdi generate`, or use `--engine builtin`", file);
    error_clear(err);
    return generate_spec(arena, generator, &spec, err) && edits_from(arena, spec, launch, out, err);
}

static bool lend_by_spec(struct arena *arena, const struct launch *launch, struct sandbox *sandbox,
                         struct map *env, struct error *err)
{
    struct cdi_edits edits;
    if (!read_edits(arena, launch, &edits, err))
        return false;
    sandbox->mounts = edits.mounts;
    sandbox->hooks = edits.hooks;
    map_each(variable, &edits.env)
        map_put(arena, env, variable->key, variable->value);
    return true;
}

static bool run_cdi(struct context *ctx, const struct launch *launch, int *status, struct error *err)
{
    return run_in_sandbox(ctx, launch, lend_by_spec, status, err);
}

const struct engine engine_nvidia_cdi = {"nvidia-cdi", find_cdi, run_cdi};
