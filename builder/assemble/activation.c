#include "assemble/activation.h"

#include "assemble/shell/shell.h"
#include "base/text.h"
#include "image/image.h"

#define PREFIX "/" IMAGE_CONDA

static struct strv files_in(struct arena *arena, const struct tree *tree, const char *folder,
                            const char *suffix)
{
    struct strv paths = {};
    struct nodes children = tree_children(arena, tree_find(tree, folder));
    vec_each(child, &children)
        if (text_ends_with((*child)->path, suffix) && node_is(tree_find(tree, (*child)->path), TAR_FILE))
            vec_push(arena, &paths, (*child)->path);
    return paths;
}

static bool export_declared(struct arena *arena, const struct tree *tree, const char *path,
                            struct shell *shell, struct error *err)
{
    struct bytes text;
    json_t *variables, *value;
    const char *name;
    if (!tree_read_file(tree, path, &text, err) || !json_parse(arena, text, path, &variables, err))
        return false;
    json_object_foreach(variables, name, value)
        if (text_is_identifier(name) && json_is_string(value))
            shell_export(shell, name, json_string_value(value));
    return true;
}

static void follow_script(struct arena *arena, struct shell *shell, const char *path, struct strv *notes)
{
    struct strv programs = {};
    const char *obstacle = shell_source(shell, path, &programs);
    if (obstacle)
        vec_push(
            arena, notes,
            arena_printf(
                arena,
                "The variables of /%s are not preset, because it uses %s. Source it, or set them in `env`.",
                path, obstacle));
    else if (programs.len)
        vec_push(
            arena, notes,
            arena_printf(arena,
                         "The variables of /%s are preset, but the programs that it calls were not run: %s.",
                         path, strv_join(arena, &programs, ", ")));
}

/* These exist only so that `conda deactivate` can put the old values back. */
static bool is_backup(const char *name)
{
    static const char *const patterns[] = {"CONDA_BACKUP_*", "*_BACKUP", "_CONDA_SET_*",
                                           "*_PREV",         "_OLD_*",   nullptr};
    return text_matches_any(name, patterns);
}

/* Some scripts add folders that would hide the host's driver, or the base's libraries from its own programs.
 */
static const char *safe_library_path(struct arena *arena, const char *value, struct strv *notes)
{
    static const char *const unsafe[] = {PREFIX "/lib", PREFIX "/lib/", "*/stubs", "*/stubs/",
                                         "*compat",     "*compat/",     nullptr};
    struct strv folders = strv_split(arena, value, ":"), kept = {};
    vec_each(folder, &folders)
        if (text_matches_any(*folder, unsafe))
            vec_push(arena, notes,
                     arena_printf(arena, "An activation script adds %s to LD_LIBRARY_PATH; it was left out.",
                                  *folder));
        else
            vec_push(arena, &kept, *folder);
    return strv_join(arena, &kept, ":");
}

static struct map final_environment(struct arena *arena, const struct map *before, const struct map *exported,
                                    struct strv *notes)
{
    struct map env = {};
    map_each(variable, exported) {
        const char *value = variable->value, *old = map_get(before, variable->key);
        json_auto_t *encoded = json_string(value);
        if (!old && is_backup(variable->key))
            continue;
        if (!encoded) {
            vec_push(arena, notes,
                     arena_printf(arena, "%s is not preset, because its value is not UTF-8.", variable->key));
            continue;
        }
        if (text_equal(variable->key, "LD_LIBRARY_PATH") && !text_equal(value, old))
            value = safe_library_path(arena, value, notes);
        map_put(arena, &env, arena_strdup(arena, variable->key), arena_strdup(arena, value));
    }
    return env;
}

bool activation_apply(struct arena *arena, const struct tree *tree, struct map *env, struct strv *notes,
                      struct error *err)
{
    if (!tree_find(tree, PREFIX))
        return true;
    scoped_arena struct arena *scratch = arena_new();
    struct shell *shell = shell_new(scratch, tree);
    map_each(variable, env)
        shell_export(shell, variable->key, variable->value);
    shell_export(shell, "CONDA_PREFIX", PREFIX);

    struct strv declarations = files_in(scratch, tree, PREFIX "/etc/conda/env_vars.d", ".json");
    vec_each(path, &declarations)
        if (!export_declared(scratch, tree, *path, shell, err))
            return false;
    struct strv scripts = files_in(scratch, tree, PREFIX "/etc/conda/activate.d", ".sh");
    vec_each(path, &scripts)
        follow_script(arena, shell, *path, notes);

    struct map exported = shell_exported(shell);
    *env = final_environment(arena, env, &exported, notes);
    return true;
}
