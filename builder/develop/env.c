#include "develop/env.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "develop/inventory.h"
#include "develop/relocate.h"
#include "develop/subset.h"
#include "develop/variables.h"
#include "fetch/reference.h"
#include "piece/unpack.h"
#include "recipe/version.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define MANIFEST "cudabox-env.json"

/* Not in the cache, which may be pruned at any time. */
static bool find_home(struct arena *arena, const char **out, struct error *err)
{
    const char *chosen = getenv("CUDABOX_ENVS");
    *out = chosen && *chosen ? chosen : file_in_home(arena, HOME_DATA, "cudabox/envs");
    return *out ||
           error_set(err, ERROR_HOST, "there is no folder for environments: set HOME or CUDABOX_ENVS");
}

json_t *env_to_json(const struct env *env)
{
    return json_pack("{s:s, s:s, s:s, s:s?, s:s, s:o}", "name", env->name, "folder", env->folder, "origin",
                     env->origin, "toolkit", env->toolkit, "key", env->key, "variables",
                     json_from_map(&env->variables));
}

static bool load(struct arena *arena, const char *folder, struct env *out)
{
    scoped_error struct error none = {};
    json_t *manifest, *value;
    const char *name;
    if (!json_read_file(arena, path_join(arena, folder, MANIFEST), &manifest, &none))
        return false;
    *out = (struct env){json_text(manifest, "name"), json_text(manifest, "folder"),
                        json_text(manifest, "origin"), json_text(manifest, "toolkit"),
                        json_text(manifest, "key")};
    json_object_foreach(json_object_get(manifest, "variables"), name, value)
        if (text_is_identifier(name) && json_is_string(value))
            map_put(arena, &out->variables, name, json_string_value(value));
    return out->name && out->folder && out->origin && out->key;
}

static bool is_in_place(struct arena *arena, const struct env *env, const char *folder)
{
    return text_equal(env->folder, file_real_path(arena, folder));
}

bool env_list(struct arena *arena, struct envs *out, struct error *err)
{
    const char *home, *active = getenv(VARIABLE_ACTIVE);
    struct strv names = {};
    if (!find_home(arena, &home, err) ||
        (!folder_list(arena, home, &names, err) && !error_catch(err, ERROR_NOT_FOUND)))
        return false;
    struct env env;
    vec_each(name, &names) {
        const char *folder = path_join(arena, home, *name);
        if (load(arena, folder, &env) && is_in_place(arena, &env, folder) && !text_equal(env.folder, active))
            vec_push(arena, out, env);
    }
    if (active && load(arena, active, &env))
        vec_push(arena, out, env);
    return true;
}

static bool find_listed(struct arena *arena, const char *word, struct env *out, struct error *err)
{
    struct envs all = {};
    struct strv folders = {};
    if (!env_list(arena, &all, err))
        return false;
    vec_each(env, &all) {
        if (text_equal(env->name, word) || (env->toolkit && version_has_prefix(env->toolkit, word))) {
            vec_push(arena, &folders, env->folder);
            *out = *env;
        }
    }
    if (folders.len == 1)
        return true;
    if (!folders.len) {
        error_set(err, ERROR_USAGE, "there is no file, folder or environment `%s`", word);
        return error_hint(err, "name a recipe, or see what there is with `cudabox use`");
    }
    error_set(err, ERROR_USAGE, "`%s` could be any of these:\n%s", word, strv_join(arena, &folders, "\n"));
    return error_hint(err, "name the folder or the recipe");
}

/* Two recipes of one name must not share a folder. */
static bool choose_folder(struct arena *arena, const char *chosen, struct env *env, struct error *err)
{
    const char *home;
    if (!chosen) {
        if (!find_home(arena, &home, err))
            return false;
        chosen = arena_printf(arena, "%s/%.32s-%.6s", home, reference_name_from(arena, env->name),
                              sha256_of(text_bytes(env->origin)).hex);
    }
    if (!folder_make(chosen, err))
        return false;
    env->folder = file_real_path(arena, chosen);
    if (!env->folder)
        return error_errno(err, errno, "cannot open `%s`", chosen);
    json_auto_t *texts = json_pack("[s, s]", env->folder, env->origin);
    if (texts && !strchr(env->folder, ':') && !text_has_control(env->folder))
        return true;
    rmdir(chosen);
    error_set(err, ERROR_USAGE,
              "the folder `%s` cannot be on PATH: it must be UTF-8 with no colon or line break", chosen);
    return error_hint(err, "choose another with -o, or with CUDABOX_ENVS");
}

static bool check_replaceable(struct arena *arena, const char *folder, bool force, struct error *err)
{
    bool is_env = file_exists(path_join(arena, folder, MANIFEST));
    struct strv found = {};
    if (is_env && force)
        return true;
    if (!(is_env ? inventory_changes(arena, folder, &found, err) : folder_list(arena, folder, &found, err)))
        return false;
    if (!found.len)
        return true;
    if (!is_env) {
        error_set(err, ERROR_USAGE, "the folder `%s` is neither empty nor an environment", folder);
        return error_hint(err, "give -o a new folder");
    }
    error_set(err, ERROR_HOST,
              "`%s` must be made again, which would lose %zu added or changed file%s, such as `%s`", folder,
              found.len, found.len == 1 ? "" : "s", found.items[0]);
    return error_hint(err, "save what you need, then run `cudabox env` with --force");
}

static bool fill(struct context *ctx, struct subset *subset, const char *scratch, struct env *env,
                 struct error *err)
{
    struct arena *arena = ctx->arena;
    if (!subset_gather(ctx, subset, err) ||
        !unpack_tree(ctx, subset->tree, &(struct unpack_options){.shared = true}, scratch, err) ||
        !relocate(subset->tree, scratch, env->folder, err) ||
        !folder_remove(path_join(arena, scratch, "etc"), err))
        return false;
    env->toolkit = map_get(&subset->image.env, "CUDA_VERSION");
    env->variables = variables_for_host(arena, &subset->image.env, subset->tree, env->folder);
    return json_write_file(path_join(arena, scratch, MANIFEST), json_keep(arena, env_to_json(env)), err) &&
           inventory_write(scratch, err);
}

/* The earlier environment stays whole until the new one is. */
static bool replace(struct context *ctx, struct subset *subset, struct env *env, struct error *err)
{
    const char *fresh = arena_printf(ctx->arena, "%s" TEMPORARY_MARK "new", env->folder);
    const char *stale = arena_printf(ctx->arena, "%s" TEMPORARY_MARK "old", env->folder);
    bool done = folder_remove(fresh, err) && folder_remove(stale, err) &&
                fill(ctx, subset, fresh, env, err) &&
                ((rename(env->folder, stale) == 0 && rename(fresh, env->folder) == 0) ||
                 error_errno(err, errno, "cannot replace `%s`", env->folder));
    if (done)
        return folder_remove(stale, err);
    scoped_error struct error ignored = {};
    folder_remove(fresh, &ignored);
    rmdir(env->folder);
    return false;
}

static bool make(struct context *ctx, const char *target, const struct env_options *options, struct env *out,
                 struct error *err)
{
    struct arena *arena = ctx->arena;
    struct subset subset;
    if (!subset_identify(ctx, target, &subset, err))
        return false;
    struct env env = {subset.image.name, .origin = file_real_path(arena, target) ?: target,
                      .key = arena_strdup(arena, subset.key.hex)};
    scoped_fd int lock = -1;
    if (!choose_folder(arena, options->folder, &env, err) || !cache_hold(ctx->cache, err) ||
        !file_lock(cache_path(ctx->cache, "locks", sha256_of(text_bytes(env.folder)).hex), LOCK_EX, &lock,
                   err))
        return false;
    if (!options->force && load(arena, env.folder, out) && text_equal(out->key, env.key) &&
        is_in_place(arena, out, env.folder))
        return true;
    if (!check_replaceable(arena, env.folder, options->force, err) || !replace(ctx, &subset, &env, err))
        return false;
    ui_step(ctx->ui, "Made", "%s", env.folder);
    *out = env;
    return true;
}

bool env_open(struct context *ctx, const char *target, const struct env_options *options, struct env *out,
              struct error *err)
{
    struct arena *arena = ctx->arena;
    if (load(arena, target, out)) {
        if (!is_in_place(arena, out, target) && !options->folder) {
            error_set(err, ERROR_HOST, "the environment in `%s` works only in `%s`, where it was made",
                      target, out->folder);
            return error_hint(err, "make it again with `cudabox env RECIPE -o %s`",
                              text_shell_quote(arena, target));
        }
    } else if (file_exists(target) || strchr(target, ':')) {
        return make(ctx, target, options, out, err);
    } else if (!find_listed(arena, target, out, err)) {
        return false;
    }
    const struct env_options again = {options->folder ? options->folder : out->folder, options->force};
    return (!options->folder && !options->force) || make(ctx, out->origin, &again, out, err);
}
