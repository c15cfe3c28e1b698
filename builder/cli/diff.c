#include "cli/command.h"

#include "base/text.h"
#include "build/open.h"
#include "inspect/compare.h"
#include "recipe/changes.h"

#include <stdio.h>

struct diff {
    struct differences target, settings, files;
    struct package_changes packages;
    uint64_t download_size; /* of the packages that only B has */
    uint64_t pull_size;     /* of the layers that only B has */
    size_t pull_layers;
    bool ids_differ;
};

static const char *setting_text(struct arena *arena, const json_t *value)
{
    return !value ? nullptr : json_is_string(value) ? json_string_value(value) : json_compact(arena, value);
}

static void diff_locks(struct arena *arena, const struct lock *a, const struct lock *b, struct diff *diff)
{
    json_t *before = json_keep(arena, target_to_json(&a->target));
    json_t *after = json_keep(arena, target_to_json(&b->target));
    json_t *both = json_keep(arena, json_copy(before)), *value;
    json_object_update(both, after);
    const char *key;
    json_object_foreach(both, key, value)
        compare_values(arena, key, setting_text(arena, json_object_get(before, key)),
                       setting_text(arena, json_object_get(after, key)), &diff->target);
    diff->packages = changes_between(arena, a, b);
    vec_each(change, &diff->packages)
        diff->download_size += change->after ? change->after->size : 0;
}

static void diff_images(struct arena *arena, const struct image *a, const struct image *b, struct diff *diff)
{
    diff->ids_differ = !sha256_equal(&a->id, &b->id);
    diff->settings = compare_settings(arena, a, b);
    struct map present = {};
    vec_each(layer, &a->layers)
        map_put(arena, &present, layer->digest.hex, layer);
    vec_each(layer, &b->layers)
        if (!map_get(&present, layer->digest.hex)) {
            map_put(arena, &present, layer->digest.hex, layer);
            diff->pull_size += layer->size;
            diff->pull_layers++;
        }
}

static json_t *pin_to_json(const struct package *package)
{
    return package ? json_pack("{s:s, s:s, s:s}", "version", package->version, "build", package->build,
                               "sha256", package->sha256.hex)
                   : json_null();
}

static void print_json(struct arena *arena, const struct diff *diff, bool has_images)
{
    json_t *packages = json_array();
    vec_each(change, &diff->packages) {
        const struct package *package = change->after ? change->after : change->before;
        json_array_append_new(packages, json_pack("{s:s, s:s, s:o, s:o}", "name", package->name, "source",
                                                  package->source, "before", pin_to_json(change->before),
                                                  "after", pin_to_json(change->after)));
    }
    json_print(json_keep(
        arena, json_pack("{s:o, s:o, s:o, s:o, s:I, s:o?}", "target", differences_to_json(&diff->target),
                         "packages", packages, "settings", differences_to_json(&diff->settings), "files",
                         differences_to_json(&diff->files), "download_size", (json_int_t)diff->download_size,
                         "pull_size", has_images ? json_integer((json_int_t)diff->pull_size) : nullptr)));
}

static void print_text(struct arena *arena, const struct diff *diff, const struct image *pulled)
{
    differences_print(arena, "Target", &diff->target);
    if (diff->packages.len)
        puts("Packages");
    vec_each(change, &diff->packages)
        printf("  %-7s %s\n", change_verb(change), text_printable(arena, change_describe(arena, change)));
    differences_print(arena, "Settings", &diff->settings);
    differences_print(arena, "Files", &diff->files);
    if (!diff->target.len && !diff->packages.len && !diff->ids_differ && !diff->pull_layers)
        puts("No differences");
    else if (pulled)
        printf("To pull: %s, in %zu of %zu layers\n", text_size(arena, diff->pull_size), diff->pull_layers,
               pulled->layers.len);
    else
        printf("To download: %s\n", text_size(arena, diff->download_size));
}

static bool run_diff(struct context *ctx, struct arguments *args, struct error *err)
{
    struct contents a, b;
    if (!open_contents(ctx, args->operands.items[0], &a, err) ||
        !open_contents(ctx, args->operands.items[1], &b, err))
        return false;
    bool has_images = a.image && b.image;
    if (!has_images && arguments_has(args, "files"))
        return error_set(err, ERROR_USAGE, "--files compares two images, and a lock has no files");
    if (!has_images && (!contents_require_lock(&a, "comparing with a lock", err) ||
                        !contents_require_lock(&b, "comparing with a lock", err)))
        return false;

    struct diff diff = {};
    if (a.lock && b.lock)
        diff_locks(ctx->arena, a.lock, b.lock, &diff);
    if (has_images)
        diff_images(ctx->arena, a.image, b.image, &diff);
    if (arguments_has(args, "files") && !compare_files(ctx, a.tree, b.tree, &diff.files, err))
        return false;
    if (arguments_has(args, "json"))
        print_json(ctx->arena, &diff, has_images);
    else
        print_text(ctx->arena, &diff, has_images ? b.image : nullptr);
    return true;
}

const struct command diff_command = {
    .name = "diff",
    .operands = "A B",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "compare two images or locks: packages, environment and bytes to pull",
    .options =
        (const struct option_spec[]){
            {"files", 0, nullptr, "also list the files that differ"},
            {},
        },
    .run = run_diff,
};
