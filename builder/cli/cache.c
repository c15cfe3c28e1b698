#include "cli/command.h"

#include "base/cache_prune.h"
#include "base/json.h"
#include "base/text.h"

#include <stdio.h>

static bool prune(struct context *ctx, const struct arguments *args, struct error *err)
{
    const char *keep = arguments_value(args, "keep");
    struct prune_order order = {.keeps_downloads = !keep && !arguments_has(args, "all")};
    if (keep && arguments_has(args, "all"))
        return error_set(err, ERROR_USAGE, "--all and --keep contradict each other");
    if (keep && !text_parse_size(keep, &order.most))
        return error_set(err, ERROR_USAGE, "--keep takes a size such as 20GB, not `%s`", keep);
    struct cache_usage removed;
    if (!cache_prune(ctx, &order, &removed, err))
        return false;
    ui_step(ctx->ui, "Pruned", "%s", text_size(ctx->arena, removed.downloads + removed.derived));
    return true;
}

static bool run_cache(struct context *ctx, struct arguments *args, struct error *err)
{
    struct arena *arena = ctx->arena;
    bool prunes = args->operands.len;
    if (prunes && !text_equal(args->operands.items[0], "prune"))
        return error_set(err, ERROR_USAGE, "`cache` takes `prune` or nothing, not `%s`",
                         args->operands.items[0]);
    if (!prunes && (arguments_has(args, "all") || arguments_has(args, "keep")))
        return error_set(err, ERROR_USAGE, "--all and --keep belong to `cache prune`");
    uint64_t limit;
    struct cache_usage usage;
    if (!cache_limit(&limit, err) || (prunes && !prune(ctx, args, err)) || !cache_measure(ctx, &usage, err))
        return false;

    if (arguments_has(args, "json"))
        json_print(json_keep(arena, json_pack("{s:s, s:I, s:I, s:I}", "folder",
                                              text_printable(arena, cache_root(ctx->cache)), "downloads",
                                              (json_int_t)usage.downloads, "derived",
                                              (json_int_t)usage.derived, "limit", (json_int_t)limit)));
    else
        printf("%s\n%10s  downloads\n%10s  derived, which can be made again offline\n%10s  limit\n",
               cache_root(ctx->cache), text_size(arena, usage.downloads), text_size(arena, usage.derived),
               text_size(arena, limit));
    return true;
}

const struct command cache_command = {
    .name = "cache",
    .operands = "[prune]",
    .most_operands = 1,
    .summary = "show the cache's size, or remove all but its downloads",
    .options =
        (const struct option_spec[]){
            {"all", 0, nullptr, "prune the downloads too"},
            {"keep", 0, "SIZE", "prune to this size instead, the least recently used first"},
            {},
        },
    .run = run_cache,
};
