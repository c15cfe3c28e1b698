#include "cli/command.h"

#include "audit/audit.h"
#include "build/open.h"
#include "cli/on.h"
#include "engine/junit.h"

#include <stdio.h>
#include <unistd.h>

static void add_checks(json_t *report, const json_t *checks, const char *stage)
{
    size_t index;
    json_t *check;
    json_array_foreach(checks, index, check) {
        json_object_set_new(check, "stage", json_string(stage));
        json_array_append(json_object_get(report, "checks"), check);
    }
}

/* A check that fails is left in `verdict`, so that the rest still runs. */
static bool run_audit(struct context *ctx, const struct arguments *args, const struct image *image,
                      json_t *report, struct error *verdict, struct error *err)
{
    struct audit_options options = {.driver = arguments_value(args, "driver"),
                                    .accept = arguments_values(args, "accept")};
    struct strv lists = arguments_values(args, "gpu");
    vec_each(list, &lists)
        strv_add_array(ctx->arena, &options.gpus, strv_split(ctx->arena, *list, ",").items);
    json_t *checks;
    if (!audit_image(ctx, image, &options, &checks, err))
        return false;
    ui_progress_end(ctx->ui);
    if (!arguments_has(args, "json")) {
        audit_print(checks);
        fflush(stdout);
    }
    add_checks(report, checks, "static");
    audit_verdict(checks, verdict);
    return true;
}

static bool run_suite(struct context *ctx, const struct arguments *args, const struct image *image,
                      json_t *report, struct error *verdict, struct error *err)
{
    const struct check_options options = {
        .engine = arguments_value(args, "engine"),
        .gpus = arguments_value(args, "gpus"),
        .only = arguments_value(args, "only"),
        .table = arguments_has(args, "json") ? 0 : STDOUT_FILENO,
    };
    struct server *server;
    if (!on_open(ctx, args, &server, err))
        return false;
    json_t *result;
    if (server)
        server_check(server, image, &options, &result, err);
    else
        check_run_suite(ctx, image, &options, &result, err);
    if (!result)
        return false;
    add_checks(report, json_object_get(result, "checks"), "gpu");
    json_object_del(result, "checks");
    json_object_update(report, result);
    if (!verdict->kind)
        error_move(verdict, err);
    error_clear(err);
    return true;
}

static bool check(struct context *ctx, struct arguments *args, struct error *err)
{
    bool audits = !arguments_has(args, "no-audit"), runs = !arguments_has(args, "static");
    if (!audits && !runs)
        return error_set(err, ERROR_USAGE, "--static and --no-audit together leave nothing to check");
    struct image image;
    if (!open_image(ctx, args->operands.items[0], &image, err))
        return false;

    json_auto_t *report = json_pack("{s:s, s:s+, s:n, s:[]}", "name", image.name, "image_id",
                                    "sha256:", image.id.hex, "engine", "checks");
    scoped_error struct error verdict = {};
    if ((audits && !run_audit(ctx, args, &image, report, &verdict, err)) ||
        (runs && !run_suite(ctx, args, &image, report, &verdict, err)))
        return false;
    if (arguments_has(args, "json"))
        json_print(report);
    const char *junit = arguments_value(args, "junit");
    return (!junit || junit_write(junit, report, err)) && (!verdict.kind || error_move(err, &verdict));
}

const struct command check_command = {
    .name = "check",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "audit an image's files, then run kernels and its libraries on the GPU",
    .options =
        (const struct option_spec[]){
            {"static", 0, nullptr, "only the audit, which needs no GPU"},
            {"gpu", 0, "GPU", "audit for this GPU instead of the recipe's"},
            {"driver", 0, "VERSION", "audit for this driver instead of the recipe's"},
            {"accept", 0, "ID", "waive a finding of the audit"},
            {"no-audit", 0, nullptr, "only the checks on the GPU"},
            {"only", 0, "LIST", "run only these checks on the GPU"},
            {"engine", 0, "ENGINE", "auto, nvidia, builtin, podman, docker, enroot or apptainer"},
            {"gpus", 0, "LIST", "the host's GPUs to run on, by index or UUID (default: all)"},
            ON_OPTIONS,
            {"junit", 0, "FILE", "also write the result as JUnit XML"},
            {},
        },
    .run = check,
};
