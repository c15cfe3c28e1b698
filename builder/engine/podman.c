/* podman and Docker, which share a command line. */
#include "base/process.h"
#include "base/text.h"
#include "engine/cdi.h"
#include "engine/engine.h"
#include "engine/store.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void add_environment(struct arena *arena, const struct launch *launch, struct strv *argv)
{
    strv_add(arena, argv, "--env", arena_printf(arena, "HOME=%s", launch_spare_home(launch)));
    if (!launch->with_gpus)
        strv_add(arena, argv, "--env", "NVIDIA_VISIBLE_DEVICES=void");
    map_each(variable, &launch->env) {
        /* A bare name takes our value, which keeps it out of the list of processes. */
        bool is_ours = text_equal(getenv(variable->key), variable->value);
        strv_add(arena, argv, "--env",
                 is_ours ? variable->key
                         : arena_printf(arena, "%s=%s", variable->key, (const char *)variable->value));
    }
}

/* `argv` has the program, `run` and the engine's own options. Host namespaces make signals, /dev/shm and
 * ports behave as under the other engines. */
static bool run_container(struct context *ctx, const struct launch *launch, struct strv *argv, int *status,
                          struct error *err)
{
    struct arena *arena = ctx->arena;
    struct stored stored;
    if (!store_load(ctx, argv->items[0], launch->image, &stored, err))
        return false;
    strv_add(arena, argv, "--rm", "--interactive", "--pull=never", "--pid=host", "--ipc=host",
             "--network=host", "--security-opt=label=disable", "--workdir", launch->folder);
    if (isatty(launch->input) && isatty(launch->output ? launch->output : STDOUT_FILENO))
        strv_add(arena, argv, "--tty");
    if (launch->read_only)
        strv_add(arena, argv, "--read-only", "--tmpfs=/tmp:exec");
    if (launch->privileged)
        strv_add(arena, argv, "--cap-add=SYS_ADMIN");
    add_environment(arena, launch, argv);
    vec_each(mount, &launch->mounts)
        strv_add(arena, argv, "--mount", mount_option(arena, mount));
    strv_add(arena, argv, "--entrypoint=", stored.id);
    strv_add_array(arena, argv, launch->argv.items);
    return launch_through(arena, launch, argv, nullptr, status, err);
}

static bool run_podman(struct context *ctx, const struct launch *launch, int *status, struct error *err)
{
    struct arena *arena = ctx->arena;
    struct strv argv = {}, gpus = strv_split(arena, launch_visible_devices(arena, launch), ",");
    strv_add(arena, &argv, "podman", "run", "--user=0:0"); /* podman maps root to the user */
    json_t *spec;
    if (launch->with_gpus && !cdi_find(arena, &spec)) {
        error_set(err, ERROR_HOST,
                  "podman cannot reach the GPUs, because there is no CDI spec for " CDI_KIND);
        return error_hint(err, "an administrator can write one with `nvidia-ctk cdi generate "
                               "--output=/etc/cdi/nvidia.yaml`; `--engine builtin` needs none");
    }
    for (size_t i = 0; launch->with_gpus && i < gpus.len; i++)
        strv_add(arena, &argv, arena_printf(arena, "--device=" CDI_KIND "=%s", gpus.items[i]));
    return run_container(ctx, launch, &argv, status, err);
}

static bool run_docker(struct context *ctx, const struct launch *launch, int *status, struct error *err)
{
    struct arena *arena = ctx->arena;
    struct strv argv = {};
    /* A rootless daemon maps root to the user. */
    const char *daemon = getenv("DOCKER_HOST");
    bool rootless = daemon && strstr(daemon, "/run/user/");
    strv_add(arena, &argv, "docker", "run",
             rootless ? "--user=0:0" : arena_printf(arena, "--user=%u:%u", geteuid(), getegid()));
    const char *gpus = launch_visible_devices(arena, launch);
    if (launch->with_gpus)
        strv_add(arena, &argv, "--gpus",
                 launch->gpus.len ? arena_printf(arena, "\"device=%s\"", gpus) : gpus);
    return run_container(ctx, launch, &argv, status, err);
}

static bool find_podman(struct arena *arena, const char **found, struct error *err)
{
    return engine_find_program(arena, "podman", found, err);
}

static bool find_docker(struct arena *arena, const char **found, struct error *err)
{
    return engine_find_program(arena, "docker", found, err);
}

const struct engine engine_podman = {"podman", find_podman, run_podman};
const struct engine engine_docker = {"docker", find_docker, run_docker};
