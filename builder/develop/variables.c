#include "develop/variables.h"

#include "base/path.h"
#include "base/text.h"
#include "develop/subset.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* For each variable of the environment in use: its value there, and the user's if there was one. */
#define GIVEN "_CUDABOX_GIVEN_"
#define SAVED "_CUDABOX_SAVED_"

bool variable_is_list(const char *name)
{
    static const char *const lists[] = {
        "PATH",          "CPATH",          "MANPATH",           "PYTHONPATH",
        "*LIBRARY_PATH", "*_INCLUDE_PATH", "CMAKE_PREFIX_PATH", "PKG_CONFIG_PATH",
        "XDG_DATA_DIRS", nullptr};
    return text_matches_any(name, lists);
}

static bool stays_in_image(const char *name)
{
    /* clang-format off */
    static const char *const patterns[] = {
        /* These describe a container or its user. zsh takes some as an order to become that user. */
        "NVIDIA_*", "LANG", "LANGUAGE", "LC_*", "HOME", "USER", "USERNAME", "LOGNAME", "[UG]ID", "E[UG]ID",
        "HOSTNAME", "SHELL", "TERM", "TZ", "PWD",
        /* These would mislead the host's own conda, Python or cudabox. */
        "CONDA_PREFIX", "PYTHONNOUSERSITE", "*CUDABOX_*",
        /* The user's shell would run these, or lose its own, which are not exported and so cannot be saved. */
        "PS[0-4]", "PROMPT_COMMAND", "BASH_ENV", "IFS", nullptr};
    /* clang-format on */
    return !text_is_identifier(name) || text_matches_any(name, patterns);
}

static const char *move_list(struct arena *arena, const char *value, const struct tree *tree,
                             const char *folder)
{
    struct strv places = strv_split(arena, value, ":"), moved = {};
    vec_each(place, &places) {
        const struct node *node = **place == '/' ? tree_find(tree, *place) : nullptr;
        if (node && node->children.entries.len)
            strv_add_unique(arena, &moved, path_join(arena, folder, *place + 1));
    }
    return moved.len ? strv_join(arena, &moved, ":") : nullptr;
}

/* Paths may stand anywhere, as in "-I/opt/conda/include -O2", but not at the end of a longer one. */
static const char *move_paths(struct arena *arena, const char *value, const struct tree *tree,
                              const char *folder)
{
    static const char separators[] = " \t\n:;,='\"";
    scoped_buf struct buf moved = {};
    for (const char *word = value; *word;) {
        size_t len = MAX(strcspn(word, separators), 1), start = MIN(strcspn(word, "/"), len);
        const char *path = path_in_image(arena, arena_copy(arena, word + start, len - start));
        bool is_ours = (!start || *word == '-') && path && subset_covers(path) &&
                       (path_is_within(path, IMAGE_CONDA) || tree_find(tree, path));
        buf_printf(&moved, "%.*s%s%.*s", (int)start, word, is_ours ? folder : "", (int)(len - start),
                   word + start);
        word += len;
    }
    return buf_to_text(&moved, arena);
}

struct map variables_for_host(struct arena *arena, const struct map *image_env, const struct tree *tree,
                              const char *folder)
{
    static const struct {
        const char *name, *path;
    } places[] = {
        {"CUDA_HOME", IMAGE_CUDA},
        {"CUDA_PATH", IMAGE_CUDA},
        {"CUDAToolkit_ROOT", IMAGE_CUDA},
        {"CUDACXX", IMAGE_CUDA "/bin/nvcc"},
        {"CC", "usr/local/bin/gcc"},
        {"CXX", "usr/local/bin/g++"},
        {"CUDAHOSTCXX", "usr/local/bin/g++"},
    };
    struct map variables = {};
    for (size_t i = 0; i < ARRAY_LEN(places); i++)
        if (tree_find(tree, places[i].path))
            map_put(arena, &variables, places[i].name, path_join(arena, folder, places[i].path));
    map_each(variable, image_env) {
        const char *name = variable->key, *value = variable->value;
        if (text_equal(name, "LD_LIBRARY_PATH")) /* the host's ld.so.cache knows nothing of this folder */
            value = arena_printf(arena, "%s:/usr/local/lib", value);
        value = variable_is_list(name) ? move_list(arena, value, tree, folder)
                                       : move_paths(arena, value, tree, folder);
        if (value && !stays_in_image(name))
            map_put(arena, &variables, name, value);
    }
    map_put(arena, &variables, VARIABLE_ACTIVE, folder);
    return variables;
}

static const char *applied(struct arena *arena, const char *name, const char *given, const char *own)
{
    return variable_is_list(name) && own && *own ? arena_printf(arena, "%s:%s", given, own) : given;
}

/* Empty items mean the current folder, so they stay. */
static const char *without_items(struct arena *arena, const char *list, const char *given)
{
    struct strv unwanted = strv_split(arena, given, ":"), kept = {};
    char *rest = arena_strdup(arena, list);
    for (const char *item; (item = strsep(&rest, ":"));)
        if (!strv_contains(&unwanted, item))
            vec_push(arena, &kept, item);
    return kept.len ? strv_join(arena, &kept, ":") : nullptr;
}

static const char *restored(struct arena *arena, const char *name, const char *given)
{
    const char *now = getenv(name), *saved = getenv(arena_printf(arena, SAVED "%s", name));
    if (text_equal(now, applied(arena, name, given, saved)))
        return saved;
    return variable_is_list(name) ? without_items(arena, now, given) : now;
}

struct map variables_switch(struct arena *arena, const struct map *variables)
{
    struct map changes = {}, touched = {};
    for (char **item = environ; *item; item++) {
        const char *marker = arena_copy(arena, *item, strcspn(*item, "=")), *name = text_after(marker, GIVEN);
        if (!name || !text_is_identifier(name) || !getenv(marker))
            continue;
        map_put(arena, &changes, name, restored(arena, name, getenv(marker)));
        map_put(arena, &changes, marker, nullptr);
        map_put(arena, &changes, arena_printf(arena, SAVED "%s", name), nullptr);
        map_put(arena, &touched, name, name);
    }
    for (size_t i = 0; variables && i < variables->entries.len; i++) {
        const char *name = variables->entries.items[i].key, *given = variables->entries.items[i].value;
        const char *own = map_get(&touched, name) ? map_get(&changes, name) : getenv(name);
        map_put(arena, &changes, name, applied(arena, name, given, own));
        map_put(arena, &changes, arena_printf(arena, GIVEN "%s", name), given);
        map_put(arena, &changes, arena_printf(arena, SAVED "%s", name), own);
    }
    return changes;
}
