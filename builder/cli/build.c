#include "cli/command.h"

#include "audit/audit.h"
#include "base/path.h"
#include "base/text.h"
#include "build/report.h"

#include <stdio.h>

static bool read_options(struct arena *arena, const struct arguments *args, struct build_options *out,
                         struct error *err)
{
    *out = (struct build_options){.output.folder = arguments_value(args, "output"),
                                  .locked = arguments_has(args, "locked"),
                                  .secrets = arguments_values(args, "secret")};
    if (text_equal(out->output.folder, ""))
        return error_set(err, ERROR_USAGE, "-o needs a folder");
    const char *compress = arguments_value(args, "compress");
    if (text_equal(compress, "gzip"))
        out->output.codec = CODEC_GZIP;
    else if (compress && !text_equal(compress, "zstd"))
        return error_set(err, ERROR_USAGE, "--compress takes zstd or gzip, not `%s`", compress);
    struct strv lists = arguments_values(args, "format");
    return output_parse_formats(arena, &lists, &out->output.formats, err);
}

static void print_result(struct arena *arena, const struct build *build, const json_t *report)
{
    const struct target *target = &build->lock.target;
    printf("%s: CUDA %s%s%s for driver %s and later, %s in %zu layers\n", build->image.name, target->toolkit,
           target->cudnn ? " and cuDNN " : "", target->cudnn ? target->cudnn : "", target->driver,
           text_size(arena, image_size(&build->image)), build->image.layers.len);
    printf("  image ID  %s\n  digest    %s\n", json_text(report, "image_id"), json_text(report, "digest"));
    struct strv outputs = json_strings(arena, report, "outputs");
    vec_each(file, &outputs)
        printf("  output    %s\n", path_join(arena, build->output.folder, *file));
    vec_each(note, &build->notes)
        printf("  note      %s\n", *note);
    struct strv advice = audit_advice(arena, json_object_get(report, "checks"));
    vec_each(line, &advice)
        printf("  note      %s\n", *line);
}

static bool run_build(struct context *ctx, struct arguments *args, struct error *err)
{
    struct build_options options;
    struct build build;
    if (!read_options(ctx->arena, args, &options, err) ||
        !build_image(ctx, args->operands.items[0], &options, &build, err))
        return false;

    /* An image that fails a check is written all the same, so that it can be looked into. */
    scoped_error struct error verdict = {};
    json_t *report = report_new(ctx->arena, &build);
    if (arguments_has(args, "no-check")) {
        report_skip(report, "audit", "--no-check");
        report_skip(report, "gpu", "--no-check");
    } else if (!report_check(ctx, &build.image, report, &verdict) && verdict.kind != ERROR_CHECK) {
        return error_move(err, &verdict);
    }
    if (!output_write(ctx, &build.output, &build.image, report, err))
        return false;

    if (arguments_has(args, "json"))
        json_print(report);
    else
        print_result(ctx->arena, &build, report);
    return !verdict.kind || error_move(err, &verdict);
}

const struct command build_command = {
    .name = "build",
    .operands = "RECIPE|BUNDLE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "lock a recipe if needed, build its image and check it",
    .options =
        (const struct option_spec[]){
            {"output", 'o', "DIR", "the output folder (default: out/NAME)"},
            {"format", 0, "LIST", "of oci, rootfs, docker, squashfs, sif and sbom (default: oci,rootfs)"},
            {"compress", 0, "CODEC", "zstd (the default), or gzip for older runtimes"},
            {"locked", 0, nullptr, "fail rather than change the lock"},
            {"secret", 0, "NAME=FILE", "lend a file to `run` steps, as /run/secrets/NAME"},
            {"no-check", 0, nullptr, "skip the static audit and the GPU checks"},
            {},
        },
    .run = run_build,
};
