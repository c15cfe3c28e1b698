#include "cli/command.h"

#include "base/file.h"
#include "base/text.h"
#include "develop/dialect.h"
#include "develop/env.h"
#include "develop/variables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *describe(struct arena *arena, const struct envs *envs, bool as_json)
{
    json_t *list = json_keep(arena, json_array());
    scoped_buf struct buf table = {};
    int width = 0;
    vec_each(env, envs)
        width = MAX(width, (int)strlen(env->name));
    vec_each(env, envs) {
        bool is_active = text_equal(env->folder, getenv(VARIABLE_ACTIVE));
        json_t *item = env_to_json(env);
        json_object_set_new(item, "active", json_boolean(is_active));
        json_array_append_new(list, item);
        buf_printf(&table, "%c %-*s  CUDA %-4s  %s\n", is_active ? '*' : ' ', width, env->name,
                   env->toolkit ? env->toolkit : "?", env->folder);
    }
    if (!envs->len)
        buf_add_text(&table, "There is no environment yet. `cudabox use RECIPE` makes one.\n");
    return as_json ? json_pretty(arena, list) : buf_to_text(&table, arena);
}

/* With a `dialect`, all that goes to stdout is code. */
static bool list(struct arena *arena, const struct dialect *dialect, bool as_json, struct error *err)
{
    struct envs envs = {};
    if (!env_list(arena, &envs, err))
        return false;
    const char *text = describe(arena, &envs, as_json);
    fputs(dialect ? arena_printf(arena, "printf %%s %s\n", dialect->quote(arena, text)) : text, stdout);
    return true;
}

static bool run_use(struct context *ctx, struct arguments *args, struct error *err)
{
    struct arena *arena = ctx->arena;
    const struct dialect *dialect = nullptr;
    const char *shell = arguments_value(args, "shell"),
               *target = args->operands.len ? args->operands.items[0] : nullptr;
    bool off = arguments_has(args, "off");
    if (shell && !dialect_find(shell, &dialect, err))
        return false;
    if (!target && !off)
        return list(arena, dialect, arguments_has(args, "json"), err);
    if (target && off)
        return error_set(err, ERROR_USAGE, "--off takes no target");
    if (!dialect) {
        error_set(err, ERROR_USAGE, "`use` changes the shell's variables, which takes a shell function");
        return error_hint(err, "first run `eval \"$(cudabox shell-init bash)\"`, the same with zsh, or "
                               "`cudabox shell-init fish | source`");
    }
    struct env env;
    if (target && !env_open(ctx, target, &(struct env_options){}, &env, err))
        return false;
    struct map changes = variables_switch(arena, target ? &env.variables : nullptr);
    fputs(dialect_apply(arena, dialect, &changes), stdout);
    if (target)
        ui_step(ctx->ui, "Using", "%s, with CUDA %s", env.name,
                env.toolkit ? env.toolkit : "of no known version");
    return true;
}

const struct command use_command = {
    .name = "use",
    .operands = "[TARGET]",
    .most_operands = 1,
    .summary = "switch this shell to a toolkit, or list those that there are",
    .options =
        (const struct option_spec[]){
            {"off", 0, nullptr, "put the shell's variables back as they were"},
            {"shell", 0, "SHELL",
             "print the code for bash, zsh or fish to evaluate, as shell-init's function does"},
            {},
        },
    .run = run_use,
};

static bool run_shell_init(struct context *ctx, struct arguments *args, struct error *err)
{
    const struct dialect *dialect;
    if (!dialect_find(args->operands.items[0], &dialect, err))
        return false;
    fputs(dialect_function(ctx->arena, dialect, file_real_path(ctx->arena, OWN_PROGRAM)), stdout);
    return true;
}

const struct command shell_init_command = {
    .name = "shell-init",
    .operands = "SHELL",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "print the function that `use` needs, for bash, zsh or fish",
    .run = run_shell_init,
};
