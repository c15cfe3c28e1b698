/* Apptainer. Its --nv lends the driver. */
#include "base/text.h"
#include "engine/engine.h"
#include "engine/rootfs.h"

/* cudabox's images have their variables in the files that Apptainer reads, and those are what is being tried.
 */
static struct map forwarded_variables(struct arena *arena, const struct launch *launch,
                                      bool sets_own_variables)
{
    struct map wanted = sets_own_variables ? launch->env : launch_environment(arena, launch), env = {};
    map_each(variable, &wanted)
        if (!text_equal(variable->key, "HOME")) /* Apptainer insists on its own */
            map_put(arena, &env, arena_printf(arena, "APPTAINERENV_%s", variable->key), variable->value);
    if (launch->gpus.len)
        map_put(arena, &env, "APPTAINERENV_CUDA_VISIBLE_DEVICES", launch_visible_devices(arena, launch));
    return env;
}

static bool run_apptainer(struct context *ctx, const struct launch *launch, int *status, struct error *err)
{
    struct arena *arena = ctx->arena;
    const char *shipped = rootfs_shipped(arena, launch->image, "image.sif"), *root = shipped;
    if (!shipped && !rootfs_shared(ctx, launch->image, &root, err))
        return false;

    struct strv argv = {};
    strv_add(arena, &argv, "apptainer", "--silent", "exec", "--cleanenv", "--no-eval", "--no-mount", "cwd",
             "--pwd", launch->folder, launch->with_gpus ? "--nv" : nullptr);
    vec_each(mount, &launch->mounts)
        strv_add(arena, &argv, "--mount", mount_option(arena, mount));
    strv_add(arena, &argv, root);
    strv_add_array(arena, &argv, launch->argv.items);
    struct map env = forwarded_variables(arena, launch, shipped || rootfs_find(arena, root, IMAGE_LOCK));
    return launch_through(arena, launch, &argv, &env, status, err);
}

static bool find_apptainer(struct arena *arena, const char **found, struct error *err)
{
    return engine_find_program(arena, "apptainer", found, err);
}

const struct engine engine_apptainer = {"apptainer", find_apptainer, run_apptainer};
