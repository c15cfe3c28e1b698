#include "cli/command.h"

#include "base/text.h"
#include "develop/dialect.h"
#include "develop/env.h"
#include "develop/variables.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Becomes the command, so that signals and the exit status need no passing on. */
static bool execute(struct context *ctx, const struct env *env, struct arguments *args)
{
    struct map changes = variables_switch(ctx->arena, &env->variables);
    map_each(change, &changes) {
        if (change->value)
            setenv(change->key, change->value, true);
        else
            unsetenv(change->key);
    }
    ui_progress_end(ctx->ui);
    execvp(args->command.items[0], (char *const *)args->command.items);
    args->status = errno == ENOENT ? 127 : 126;
    fprintf(stderr, "cudabox: cannot run `%s`: %s\n", args->command.items[0], strerror(errno));
    return true;
}

static bool run_env(struct context *ctx, struct arguments *args, struct error *err)
{
    struct arena *arena = ctx->arena;
    const struct env_options options = {arguments_value(args, "output"), arguments_has(args, "force")};
    struct env env;
    if (text_equal(options.folder, ""))
        return error_set(err, ERROR_USAGE, "-o needs a folder");
    if (!env_open(ctx, args->operands.items[0], &options, &env, err))
        return false;
    if (args->command.len)
        return execute(ctx, &env, args);
    if (arguments_has(args, "json"))
        json_print(json_keep(arena, env_to_json(&env)));
    else if (arguments_has(args, "modulefile"))
        fputs(dialect_modulefile(arena, arena_printf(arena, "CUDA %s", env.toolkit ? env.toolkit : "toolkit"),
                                 &env.variables),
              stdout);
    else
        fputs(dialect_exports(arena, &env.variables), stdout);
    return true;
}

const struct command env_command = {
    .name = "env",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .takes_command = true,
    .summary = "put a toolkit and its packages in a folder on this host, and print its variables",
    .options =
        (const struct option_spec[]){
            {"output", 'o', "DIR", "the folder (default: one in ~/.local/share/cudabox/envs)"},
            {"modulefile", 0, nullptr, "print a module for Lmod and Environment Modules instead"},
            {"force", 0, nullptr, "make the folder again, even if files in it were added or changed"},
            {},
        },
    .run = run_env,
};
