#include "cli/on.h"

#include "base/file.h"
#include "develop/ide.h"
#include "image/image.h"

#include <errno.h>
#include <stdio.h>

static void warn_of_missing_tools(struct context *ctx, const struct env *env)
{
    static const struct {
        const char *program, *component;
    } tools[] = {{"nvcc", "nvcc"}, {"cuda-gdb", "gdb"}};
    for (size_t i = 0; i < ARRAY_LEN(tools); i++)
        if (!file_exists(arena_printf(ctx->arena, "%s/" IMAGE_CUDA "/bin/%s", env->folder, tools[i].program)))
            ui_warn(ctx->ui,
                    "%s has no %s: add \"%s\" to the recipe's \"components\", and run `cudabox ide` again",
                    env->name, tools[i].program, tools[i].component);
}

static bool run_ide(struct context *ctx, struct arguments *args, struct error *err)
{
    struct arena *arena = ctx->arena;
    struct env env;
    struct ide_order order = {&env, file_real_path(arena, ".")};
    if (!order.folder)
        return error_errno(err, errno, "cannot tell the current folder");
    struct server *server; /* opened now, so that a wrong host shows here and not in the editor */
    if (!on_open(ctx, args, &server, err) ||
        !env_open(ctx, args->operands.items[0], &(struct env_options){}, &env, err))
        return false;
    if (server)
        strv_add(arena, &order.on, arena_printf(arena, "--on=%s", arguments_value(args, "on")));
    if (arguments_has(args, "srun"))
        strv_add(arena, &order.on, arena_printf(arena, "--srun=%s", arguments_value(args, "srun")));

    struct ide_result result;
    if (!ide_configure(arena, &order, &result, err))
        return false;
    warn_of_missing_tools(ctx, &env);
    if (arguments_has(args, "json")) {
        json_print(json_keep(arena, json_pack("{s:o, s:o, s:o}", "environment", env_to_json(&env), "written",
                                              json_from_strv(&result.written), "kept",
                                              json_from_strv(&result.kept))));
        return true;
    }
    vec_each(path, &result.written)
        printf("wrote     %s\n", *path);
    vec_each(entry, &result.kept)
        printf("kept      %s\n", *entry);
    printf("toolkit   .cudabox/cuda\nwrappers  .cudabox/bin\n");
    return true;
}

const struct command ide_command = {
    .name = "ide",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "set up VS Code, clangd, CLion and Nsight Eclipse in the current folder",
    .options = (const struct option_spec[]){ON_OPTIONS, {}},
    .run = run_ide,
};
