#include "cli/command.h"

#include "base/file.h"
#include "base/text.h"
#include "build/build.h"
#include "bundle/bundle.h"

#include <stdio.h>

static void print_result(struct arena *arena, const char *path, const json_t *manifest)
{
    uint64_t size = 0;
    size_t i;
    const json_t *file, *files = json_object_get(manifest, "files");
    json_array_foreach(files, i, file)
        size += json_number(file, "size");
    printf("%s: %zu files, %s\n", path, json_array_size(files), text_size(arena, size));
    struct strv withheld = json_strings(arena, manifest, "withheld");
    if (withheld.len)
        printf("  only pinned, so `build` downloads them: %s\n", strv_join(arena, &withheld, ", "));
}

static bool run_bundle(struct context *ctx, struct arguments *args, struct error *err)
{
    const char *path = arguments_value(args, "output");
    if (!path || !*path)
        return error_set(err, ERROR_USAGE, "`bundle` needs -o FILE");
    struct build_options options = {.locked = arguments_has(args, "locked"),
                                    .secrets = arguments_values(args, "secret")};
    struct build *build = arena_make(ctx->arena, struct build);
    if (!build_load(ctx, args->operands.items[0], &options, build, err))
        return false;

    struct bundle_order order = {&build->recipe, &build->lock, build->order.fetcher, build->order.excluded,
                                 arguments_has(args, "public")};
    strv_add(ctx->arena, &order.excluded, file_absolute(ctx->arena, path));
    json_t *manifest;
    if (!bundle_write(ctx, &order, path, &manifest, err))
        return error_context(err, "bundling `%s`", args->operands.items[0]);
    if (arguments_has(args, "json"))
        json_print(manifest);
    else
        print_result(ctx->arena, path, manifest);
    return true;
}

const struct command bundle_command = {
    .name = "bundle",
    .operands = "RECIPE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "put a recipe, its lock, local files and packages into one file",
    .options =
        (const struct option_spec[]){
            {"output", 'o', "FILE", "the bundle to write"},
            {"public", 0, nullptr, "keep only the pins of packages that may not be passed on"},
            {"locked", 0, nullptr, "fail rather than change the lock"},
            {"secret", 0, "NAME=FILE", "keep this file out, as `build --secret` does"},
            {},
        },
    .run = run_bundle,
};
