#include "cli/command.h"

#include "assemble/sources.h"
#include "base/text.h"
#include "build/build.h"
#include "resolve/resolve.h"

#include <stdio.h>

static json_t *describe(struct context *ctx, struct fetcher *fetcher, const char *path,
                        const struct lock *lock)
{
    struct strv sources = {};
    uint64_t size = 0;
    vec_each(package, &lock->packages) {
        strv_add_unique(ctx->arena, &sources, package->source);
        size += package->size;
    }
    return json_keep(ctx->arena,
                     json_pack("{ss? ss ss ss? sI sI sO}", "lock", path, "toolkit", lock->target.toolkit,
                               "driver", lock->target.driver, "cudnn", lock->target.cudnn, "packages",
                               (json_int_t)lock->packages.len, "download_size", (json_int_t)size, "mirrors",
                               mirrors_report(fetch_mirrors(fetcher), &sources)));
}

static void print_summary(struct arena *arena, const json_t *summary)
{
    const char *cudnn = json_text(summary, "cudnn");
    printf("%s: toolkit %s%s%s, driver %s or newer, %lld packages, %s to download\n",
           json_text(summary, "lock"), json_text(summary, "toolkit"), cudnn ? ", cuDNN " : "",
           cudnn ? cudnn : "", json_text(summary, "driver"), (long long)json_number(summary, "packages"),
           text_size(arena, (uint64_t)json_number(summary, "download_size")));
    size_t index = 0;
    const json_t *mirror = nullptr;
    json_array_foreach(json_object_get(summary, "mirrors"), index, mirror)
        printf("  %-20s %s (%s)\n", json_text(mirror, "source"), json_text(mirror, "address"),
               json_text(mirror, "from"));
}

static bool run_lock(struct context *ctx, struct arguments *args, struct error *err)
{
    struct resolve_options options = {arguments_has(args, "locked"), arguments_has(args, "update")};
    strv_add_array(ctx->arena, &options.names, args->operands.items + 1);
    if (options.names.len && !options.update) {
        error_set(err, ERROR_USAGE, "`lock` takes one recipe, but `%s` follows it", options.names.items[0]);
        return error_hint(err, "to update that package, add --update");
    }
    if (options.locked && options.update)
        return error_set(err, ERROR_USAGE, "--locked and --update contradict each other");

    struct build *build = arena_make(ctx->arena, struct build);
    const struct recipe *recipe = &build->recipe;
    if (!recipe_load(ctx->arena, args->operands.items[0], &build->recipe, err) ||
        !build_prepare(ctx, &(struct build_options){.output.codec = CODEC_ZSTD}, build, err))
        return false;
    struct fetcher *fetcher = build->order.fetcher;
    options.reader = sources_reader(ctx, &build->order);
    struct lock lock;
    if (!resolve_lock(ctx, fetcher, recipe, &options, &lock, err))
        return false;
    const json_t *summary = describe(ctx, fetcher, lock_path(ctx->arena, recipe->path), &lock);
    if (arguments_has(args, "json"))
        json_print(summary);
    else
        print_summary(ctx->arena, summary);
    return true;
}

const struct command lock_command = {
    .name = "lock",
    .operands = "RECIPE [NAME...]",
    .least_operands = 1,
    .most_operands = UINT32_MAX,
    .summary = "resolve a recipe and write its lock, without building",
    .options =
        (const struct option_spec[]){
            {"update", 'u', nullptr,
             "move the named packages, or with no NAME all, to their newest versions"},
            {"locked", 0, nullptr, "fail if the lock is missing or stale, and write nothing"},
            {},
        },
    .run = run_lock,
};
