#include "inspect/summary.h"

#include "base/text.h"
#include "recipe/licence.h"

#include <stdio.h>
#include <string.h>

#define BAR "####################"

static int largest_first(const void *a, const void *b)
{
    const struct package *first = a, *second = b;
    if (first->size != second->size)
        return first->size > second->size ? -1 : 1;
    return strcmp(first->name, second->name);
}

static json_t *list_packages(struct arena *arena, const struct lock *lock)
{
    struct licence_rules rules = licence_rules_load(arena);
    struct packages sorted = {};
    vec_each(package, &lock->packages)
        vec_push(arena, &sorted, *package);
    vec_sort(&sorted, largest_first);
    json_t *list = json_array();
    vec_each(package, &sorted)
        json_array_append_new(list, json_pack("{s:s, s:s, s:s, s:s, s:I, s:s?, s:b}", "name", package->name,
                                              "version", package->version, "build", package->build, "source",
                                              package->source, "size", (json_int_t)package->size, "license",
                                              json_text(package->details, "license"), "redistributable",
                                              licence_allows_sharing(arena, &rules, package)));
    return list;
}

static json_t *describe_image(const struct image *image)
{
    json_t *layers = json_array();
    vec_each(layer, &image->layers)
        json_array_append_new(layers, json_pack("{s:s+, s:I, s:s}", "digest", "sha256:", layer->digest.hex,
                                                "size", (json_int_t)layer->size, "holds",
                                                layer->comment ? layer->comment : ""));
    return json_pack("{s:s, s:s+, s:s+, s:I, s:o, s:o}", "name", image->name, "image_id",
                     "sha256:", image->id.hex, "digest", "sha256:", image->digest.hex, "size",
                     (json_int_t)image_size(image), "layers", layers, "env", json_from_map(&image->env));
}

json_t *summary_make(struct arena *arena, const struct contents *contents)
{
    json_t *summary = json_keep(arena, contents->image ? describe_image(contents->image) : json_object());
    if (contents->lock) {
        json_object_set_new(summary, "target", target_to_json(&contents->lock->target));
        json_object_set_new(summary, "packages", list_packages(arena, contents->lock));
    }
    return summary;
}

static void print_field(struct arena *arena, const char *name, const char *value)
{
    if (value && *value)
        printf("%-11s %s\n", name, text_printable(arena, value));
}

static const char *label_layer(struct arena *arena, const json_t *layer)
{
    (void)arena;
    return json_text(layer, "holds");
}

static const char *label_package(struct arena *arena, const json_t *package)
{
    return arena_printf(arena, "%s %s (%s)%s", json_text(package, "name"), json_text(package, "version"),
                        json_text(package, "source"),
                        json_is_true(json_object_get(package, "redistributable")) ? "" : " *");
}

static void print_chart(struct arena *arena, const char *heading, const json_t *rows,
                        const char *(*label)(struct arena *arena, const json_t *row))
{
    size_t i;
    const json_t *row;
    uint64_t largest = 1, total = 0;
    json_array_foreach(rows, i, row) {
        largest = MAX(largest, (uint64_t)json_number(row, "size"));
        total += json_number(row, "size");
    }
    if (rows)
        printf("\n%s: %zu, %s\n", heading, json_array_size(rows), text_size(arena, total));
    json_array_foreach(rows, i, row) {
        uint64_t size = json_number(row, "size");
        printf("%10s  %-*.*s  %s\n", text_size(arena, size), (int)strlen(BAR),
               (int)(size * strlen(BAR) / largest), BAR, text_printable(arena, label(arena, row)));
    }
}

void summary_print(struct arena *arena, const json_t *summary)
{
    static const char *const target_fields[] = {"toolkit", "cudnn", "driver", "base", "arch"};
    const json_t *target = json_object_get(summary, "target"),
                 *packages = json_object_get(summary, "packages");
    print_field(arena, "name", json_text(summary, "name"));
    print_field(arena, "image ID", json_text(summary, "image_id"));
    print_field(arena, "digest", json_text(summary, "digest"));
    for (size_t i = 0; i < ARRAY_LEN(target_fields); i++)
        print_field(arena, target_fields[i], json_text(target, target_fields[i]));
    struct strv gpus = json_strings(arena, target, "gpus"),
                components = json_strings(arena, target, "components");
    print_field(arena, "gpus", strv_join(arena, &gpus, ", "));
    print_field(arena, "components", strv_join(arena, &components, ", "));

    print_chart(arena, "Layers", json_object_get(summary, "layers"), label_layer);
    print_chart(arena, "Packages, as downloaded", packages, label_package);
    size_t i, withheld = 0;
    const json_t *package;
    json_array_foreach(packages, i, package)
        withheld += json_is_false(json_object_get(package, "redistributable"));
    if (withheld)
        printf(
            "\n* NVIDIA's licence does not list these %zu as redistributable. `bundle --public` keeps only "
            "their pins.\n",
            withheld);
}
