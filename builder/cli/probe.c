#include "cli/command.h"

#include "base/text.h"
#include "engine/driver.h"
#include "fetch/mirror.h"
#include "recipe/catalog.h"

#include <stdio.h>

static json_t *describe_engines(struct arena *arena)
{
    json_t *list = json_array();
    for (const struct engine *const *engine = engines; *engine; engine++) {
        scoped_error struct error lack = {0};
        const char *found;
        bool usable = (*engine)->find(arena, &found, &lack);
        json_array_append_new(list,
                              json_pack("{s:s, s:b, s:s?, s:s*}", "name", (*engine)->name, "usable", usable,
                                        "detail", usable ? found : lack.cause, "hint", lack.hint));
    }
    return list;
}

/* The releases that the driver runs and that have code for every GPU: with all features, or by minor-version
 * compatibility. */
static json_t *describe_toolkits(struct arena *arena, const struct host *host)
{
    struct strv full = {0}, compatible = {0};
    const struct catalog *catalog = catalog_load(arena);
    vec_each(release, &catalog->toolkits) {
        bool runs = host->driver && driver_meets(host->driver, release->floor);
        vec_each(gpu, &host->gpus)
            runs = runs && (!gpu->capability || toolkit_covers(release, gpu->capability));
        if (runs)
            strv_add(arena, driver_meets(host->driver, release->driver) ? &full : &compatible,
                     release->version);
    }
    return json_pack("{s:o, s:o}", "full", json_from_strv(&full), "compatible", json_from_strv(&compatible));
}

/* What keeps a GPU that is there from being used, or NULL. */
static const char *describe_problem(struct arena *arena, const struct host *host)
{
    scoped_error struct error lack = {0};
    struct map libraries;
    if (!host->driver)
        return host->gpus.len ? "no NVIDIA driver is loaded; an administrator must install one" : NULL;
    if (!host_has_gpu(host))
        return "this process may open no /dev/nvidiaN; ask the scheduler or the container for a GPU, or join "
               "the "
               "devices' group";
    return host->is_wsl || driver_libraries(arena, host, &libraries, &lack)
               ? NULL
               : arena_printf(arena, "%s; %s", lack.cause, lack.hint);
}

static json_t *describe_host(struct context *ctx)
{
    struct arena *arena = ctx->arena;
    struct host host = host_probe(arena);
    json_t *report = json_keep(arena, host_to_json(&host));
    scoped_error struct error never = {0};
    const struct engine *chosen;
    engine_choose(arena, NULL, host_has_gpu(&host), &chosen, &never);
    json_object_update_new(
        report, json_pack("{s:s?, s:o, s:s, s:o, s:O}", "problem", describe_problem(arena, &host), "toolkits",
                          describe_toolkits(arena, &host), "engine", chosen->name, "engines",
                          describe_engines(arena), "mirrors", mirrors_report(mirrors_open(ctx, NULL), NULL)));
    return report;
}

static void print_gpus(struct arena *arena, const struct host *host)
{
    if (!host->gpus.len)
        puts("GPUs       none");
    for (size_t i = 0; i < host->gpus.len; i++) {
        const struct host_gpu *gpu = &host->gpus.items[i];
        printf("GPU %-6zu %s", i, gpu->name);
        if (gpu->capability)
            printf(", %s", capability_sm(arena, gpu->capability));
        if (gpu->memory)
            printf(", %s", text_size(arena, gpu->memory));
        putchar('\n');
    }
    printf("Driver     %s%s", host->driver ? host->driver : "none", host->is_wsl ? " under WSL" : "");
    printf(host->cuda ? ", for CUDA up to %s\n" : "\n", host->cuda);
}

static void print_range(struct arena *arena, const json_t *report, const char *key, const char *label,
                        const char *remark)
{
    struct strv versions = json_strings(arena, json_object_get(report, "toolkits"), key);
    if (versions.len == 1)
        printf("%-10s %s%s\n", label, versions.items[0], remark);
    else if (versions.len)
        printf("%-10s %s to %s%s\n", label, versions.items[0], versions.items[versions.len - 1], remark);
}

static void print_report(struct arena *arena, const json_t *report)
{
    struct host host = host_from_json(arena, report);
    print_gpus(arena, &host);
    if (json_text(report, "problem"))
        printf("Problem    %s\n", json_text(report, "problem"));
    print_range(arena, report, "full", "Toolkits", "");
    print_range(arena, report, "compatible", "Also", ", whose native code runs but whose PTX does not");

    size_t index;
    const json_t *item;
    puts("\nEngines");
    json_array_foreach(json_object_get(report, "engines"), index, item) {
        bool usable = json_is_true(json_object_get(item, "usable"));
        bool chosen = text_equal(json_text(item, "name"), json_text(report, "engine"));
        printf("  %-16s %-8s %s\n", json_text(item, "name"),
               !usable  ? "no"
               : chosen ? "default"
                        : "yes",
               json_text(item, "detail"));
        if (chosen && !usable)
            printf("%28s%s\n", "", json_text(item, "hint"));
    }
    puts("\nMirrors");
    json_array_foreach(json_object_get(report, "mirrors"), index, item)
        printf("  %-18s %s (%s)\n", json_text(item, "source"), json_text(item, "address"),
               json_text(item, "from"));
}

static bool probe(struct context *ctx, struct arguments *args, struct error *err)
{
    (void)err;
    const json_t *report = describe_host(ctx);
    if (arguments_has(args, "json"))
        json_print(report);
    else
        print_report(ctx->arena, report);
    return true;
}

const struct command probe_command = {
    .name = "probe",
    .operands = "",
    .summary = "show a host's GPUs, driver and engines, and what can run on it",
    .run = probe,
};
