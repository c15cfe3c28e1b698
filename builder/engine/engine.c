#include "engine/engine.h"

#include "base/text.h"
#include "engine/foreground.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const struct engine *const engines[] = {
    &engine_nvidia_cdi, &engine_nvidia_runtime, &engine_builtin,   &engine_podman,
    &engine_docker,     &engine_enroot,         &engine_apptainer, nullptr,
};

bool engine_find_program(struct arena *arena, const char *name, const char **path, struct error *err)
{
    *path = process_find(arena, name);
    if (*path)
        return true;
    error_set(err, ERROR_HOST, "`%s` is not on PATH", name);
    return error_hint(
        err, "install it or load its module, or use `--engine builtin`, which needs only the driver");
}

static bool choose_nvidia(struct arena *arena, const struct engine **out, struct error *err)
{
    const char *found;
    *out = engine_nvidia_cdi.find(arena, &found, err) ? &engine_nvidia_cdi : &engine_nvidia_runtime;
    if (*out == &engine_nvidia_cdi || engine_nvidia_runtime.find(arena, &found, err)) {
        error_clear(err);
        return true;
    }
    error_set(err, ERROR_HOST,
              "nvidia-container-toolkit is not installed: there is no CDI spec for nvidia.com/gpu, "
              "and neither `nvidia-ctk` nor `nvidia-container-runtime` is on PATH");
    return error_hint(err, "use `--engine builtin`, which needs only the driver");
}

bool engine_choose(struct arena *arena, const char *name, bool with_gpus, const struct engine **out,
                   struct error *err)
{
    if (!name || strcasecmp(name, "auto") == 0) {
        scoped_error struct error absent = {};
        if (!with_gpus || !choose_nvidia(arena, out, &absent))
            *out = &engine_builtin;
        return true;
    }
    if (strcasecmp(name, "nvidia") == 0)
        return choose_nvidia(arena, out, err);

    struct strv names = {};
    strv_add(arena, &names, "auto", "nvidia");
    for (const struct engine *const *engine = engines; *engine; engine++) {
        const char *found;
        *out = *engine;
        if (strcasecmp(name, (*engine)->name) == 0)
            return (*engine)->find(arena, &found, err);
        vec_push(arena, &names, (*engine)->name);
    }
    error_set(err, ERROR_USAGE, "there is no engine `%s`", name);
    return error_hint(err, "the engines are %s", strv_join(arena, &names, ", "));
}

static bool is_gpu_of(const struct host *host, const char *name)
{
    char *end;
    if (isdigit((unsigned char)*name) && strtoul(name, &end, 10) < host->gpus.len && !*end)
        return true;
    vec_each(gpu, &host->gpus)
        if (text_equal(gpu->uuid, name))
            return true;
    return host->is_wsl;
}

static bool choose_gpus(struct arena *arena, const char *gpus, struct launch *launch, struct error *err)
{
    launch->with_gpus = host_has_gpu(&launch->host) && !text_equal(gpus, "none");
    if (!gpus || text_equal(gpus, "none"))
        return true;
    if (!launch->with_gpus) {
        error_set(err, ERROR_HOST, "`--gpus %s` was given, but this host has no usable GPU", gpus);
        return error_hint(err, "`cudabox probe` shows what it has");
    }
    if (text_equal(gpus, "all"))
        return true;
    launch->gpus = strv_split(arena, gpus, ", ");
    vec_each(name, &launch->gpus)
        if (!is_gpu_of(&launch->host, *name)) {
            error_set(err, ERROR_USAGE, "this host has no GPU `%s`", *name);
            return error_hint(err, "--gpus takes `all`, `none`, UUIDs, or indexes from 0 to %zu",
                              launch->host.gpus.len - 1);
        }
    return launch->gpus.len || error_set(err, ERROR_USAGE, "--gpus needs `all`, `none` or a list");
}

static struct map our_environment(struct arena *arena)
{
    struct map env = {};
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (equals)
            map_put(arena, &env, arena_copy(arena, *entry, (size_t)(equals - *entry)), equals + 1);
    }
    return env;
}

/* What describes the terminal and the job, as opposed to the host's software or the user's secrets. */
static void inherit_variables(struct arena *arena, struct launch *launch)
{
    static const char *const inherited[] = {"TERM",    "COLORTERM", "NO_COLOR",          "USER",
                                            "LOGNAME", "SLURM_*",   "CUDA_DEVICE_ORDER", nullptr};
    struct map ours = our_environment(arena);
    map_each(entry, &ours)
        if (text_matches_any(entry->key, inherited) && !text_equal(entry->key, "SLURM_JWT"))
            map_put(arena, &launch->env, entry->key, entry->value);

    /* A list renumbers the GPUs. WSL has one device for them all, so there only CUDA can leave some out. */
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (launch->gpus.len)
        visible = launch->host.is_wsl ? strv_join(arena, &launch->gpus, ",") : nullptr;
    if (visible)
        map_put(arena, &launch->env, "CUDA_VISIBLE_DEVICES", visible);
    if (launch->host.is_wsl)
        launch->gpus = (struct strv){};
}

bool launch_prepare(struct arena *arena, const struct image *image, const char *gpus, struct launch *out,
                    struct error *err)
{
    *out = (struct launch){.image = image, .host = host_glance(arena), .folder = "/"};
    if (!text_equal(image->arch, out->host.arch))
        return error_set(err, ERROR_HOST, "the image is for %s, and this host is %s", image->arch,
                         out->host.arch);
    if (!choose_gpus(arena, gpus, out, err))
        return false;
    inherit_variables(arena, out);

    const char *home = map_get(&image->env, "HOME");
    home = home ? home : getenv("HOME");
    out->home = home && home[0] == '/' && home[1] ? home : "/tmp";
    return true;
}

static void put_all(struct arena *arena, struct map *to, const struct map *from)
{
    map_each(entry, from)
        map_put(arena, to, entry->key, entry->value);
}

struct map launch_environment(struct arena *arena, const struct launch *launch)
{
    struct map env = {};
    map_put(arena, &env, "PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    map_put(arena, &env, "HOME", launch->home);
    put_all(arena, &env, &launch->image->env);
    put_all(arena, &env, &launch->env);
    return env;
}

struct strv environment_list(struct arena *arena, const struct map *env)
{
    struct strv list = {};
    map_each(entry, env)
        vec_push(arena, &list, arena_printf(arena, "%s=%s", entry->key, (const char *)entry->value));
    return list;
}

const char *launch_spare_home(const struct launch *launch)
{
    return map_get(&launch->image->env, "HOME") ? launch->home : "/tmp";
}

const char *launch_visible_devices(struct arena *arena, const struct launch *launch)
{
    if (!launch->with_gpus)
        return "void";
    return launch->gpus.len ? strv_join(arena, &launch->gpus, ",") : "all";
}

static void add_csv_field(struct buf *line, const char *key, const char *value)
{
    bool quoted = strpbrk(value, ",\"\n");
    buf_printf(line, ",%s%s=", quoted ? "\"" : "", key);
    for (; *value; value++)
        buf_add(line, *value == '"' ? "\"\"" : value, *value == '"' ? 2 : 1);
    buf_add_text(line, quoted ? "\"" : "");
}

const char *mount_option(struct arena *arena, const struct mount *mount)
{
    scoped_buf struct buf line = {};
    buf_add_text(&line, "type=bind");
    add_csv_field(&line, "source", mount->source);
    add_csv_field(&line, "destination", mount->target);
    buf_add_text(&line, mount->read_only ? ",readonly" : "");
    return buf_to_text(&line, arena);
}

bool launch_through(struct arena *arena, const struct launch *launch, const struct strv *argv,
                    const struct map *env, int *status, struct error *err)
{
    struct map merged = our_environment(arena);
    if (env)
        put_all(arena, &merged, env);
    const struct process process = {argv->items, environment_list(arena, &merged).items,
                                    .input = launch->input, .output = launch->output};
    return foreground_run(&process, status, err);
}
