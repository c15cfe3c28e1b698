#include "assemble/shell/state.h"
#include "base/text.h"

#include <string.h>

enum {
    BUDGET = 64 * MIB,        /* conda's compilers, the heaviest users, need under a tenth of it */
    LONGEST_VALUE = 128 * KIB /* all that the kernel passes to a program */
};

struct shell *shell_new(struct arena *arena, const struct tree *tree)
{
    struct shell *shell = arena_make(arena, struct shell);
    *shell = (struct shell){
        .arena = arena, .tree = tree, .frame = arena_make(arena, struct frame), .budget = BUDGET};
    shell_assign(shell, "IFS", " \t\n");
    return shell;
}

void shell_give_up(struct shell *shell, const char *what)
{
    shell->obstacle = shell->obstacle ? shell->obstacle : what;
    shell->jump = JUMP_GIVE_UP;
}

bool shell_spend(struct shell *shell, size_t cost)
{
    if (cost > shell->budget)
        shell_give_up(shell, "too many steps");
    else
        shell->budget -= cost;
    return !shell->obstacle;
}

const struct variable *shell_variable(const struct shell *shell, const char *name)
{
    static const struct variable unset = {};
    const struct variable *variable = map_get(&shell->variables, name);
    return variable ? variable : &unset;
}

void shell_set(struct shell *shell, const char *name, struct variable variable)
{
    if (!text_is_identifier(name))
        shell_give_up(shell, "an array, or an option that is not known");
    else if (variable.value && strlen(variable.value) > LONGEST_VALUE)
        shell_give_up(shell, "too long a value");
    else
        map_put(shell->arena, &shell->variables, name, arena_copy(shell->arena, &variable, sizeof variable));
}

void shell_assign(struct shell *shell, const char *name, const char *value)
{
    shell_set(shell, name, (struct variable){value, shell_variable(shell, name)->is_exported});
}

void shell_export(struct shell *shell, const char *name, const char *value)
{
    struct variable variable = {value, true};
    map_put(shell->arena, &shell->variables, name, arena_copy(shell->arena, &variable, sizeof variable));
}

struct map shell_snapshot(struct shell *shell)
{
    struct map copy = {};
    shell_spend(shell, shell->variables.entries.len * 4 * sizeof(struct map_entry));
    map_each(entry, &shell->variables)
        map_put(shell->arena, &copy, entry->key, entry->value);
    return copy;
}

static const char *attempt(struct shell *shell, int (*run)(struct shell *, const char *),
                           const char *argument, struct strv *programs)
{
    shell->obstacle = nullptr;
    shell->jump = JUMP_NONE;
    shell->status = 0;
    shell->programs = (struct strv){};
    struct map before = shell_snapshot(shell);
    run(shell, argument);
    if (shell->obstacle)
        shell->variables = before;
    *programs = shell->programs;
    return shell->obstacle;
}

const char *shell_source(struct shell *shell, const char *path, struct strv *programs)
{
    return attempt(shell, run_file, path, programs);
}

const char *shell_follow(struct shell *shell, const char *script, struct strv *programs)
{
    return attempt(shell, run_script, script, programs);
}

struct map shell_exported(const struct shell *shell)
{
    struct map exported = {};
    map_each(entry, &shell->variables) {
        const struct variable *variable = entry->value;
        if (variable->is_exported && variable->value)
            map_put(shell->arena, &exported, entry->key, variable->value);
    }
    return exported;
}
