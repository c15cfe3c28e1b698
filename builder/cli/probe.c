#include "cli/command.h"

#include "base/text.h"
#include "cli/on.h"
#include "engine/host.h"
#include "fetch/mirror.h"
#include "recipe/catalog.h"

#include <stdio.h>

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
    json_array_foreach(json_object_get(report, "mirrors"), index, item) {
        printf("  %-18s %s (%s)\n", json_text(item, "source"), json_text(item, "address"),
               json_text(item, "from"));
    }
}

static bool probe(struct context *ctx, struct arguments *args, struct error *err)
{
    json_t *report;
    if (!on_survey(ctx, args, &report, err))
        return false;
    /* Always this machine's: a server downloads nothing. */
    json_object_set(report, "mirrors", mirrors_report(mirrors_open(ctx, nullptr), nullptr));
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
    .options = (const struct option_spec[]){ON_OPTIONS, {}},
    .run = probe,
};
