#include "build/report.h"

#include "audit/audit.h"
#include "base/text.h"
#include "engine/check.h"

#include <unistd.h>

json_t *report_new(struct arena *arena, const struct build *build)
{
    const struct image *image = &build->image;
    return json_keep(arena,
                     json_pack("{s:s, s:s, s:s+, s:s+, s:I, s:i, s:o, s:o, s:[]}", "cudabox", CUDABOX_VERSION,
                               "name", image->name, "image_id", "sha256:", image->id.hex, "digest",
                               "sha256:", image->digest.hex, "size", (json_int_t)image_size(image), "layers",
                               (int)image->layers.len, "target", target_to_json(&build->lock.target), "notes",
                               json_from_strv(&build->notes), "checks"));
}

void report_skip(json_t *report, const char *name, const char *reason)
{
    json_array_append_new(json_object_get(report, "checks"),
                          json_pack("{s:s, s:s, s:s}", "name", name, "status", "skipped", "detail", reason));
}

static bool skip_gpu(struct context *ctx, json_t *report, const char *reason)
{
    report_skip(report, "gpu", reason);
    ui_step(ctx->ui, "Skipped", "the GPU checks: %s", reason);
    return true;
}

static bool check_on_gpu(struct context *ctx, const struct image *image, json_t *report, struct error *err)
{
    if (!text_equal(image->arch, HOST_ARCH))
        return skip_gpu(ctx, report, "the image is for another processor");
    if (!check_has_gpu(ctx->arena))
        return skip_gpu(ctx, report, "this host has no GPU");

    json_t *suite = nullptr;
    bool passed = check_run_suite(ctx, image, &(struct check_options){.table = STDERR_FILENO}, &suite, err);
    if (!passed && err->kind != ERROR_CHECK && err->kind != ERROR_INTERRUPTED) {
        /* The host cannot run the image, which says nothing against the image. */
        skip_gpu(ctx, report, arena_strdup(ctx->arena, err->cause));
        error_clear(err);
        return true;
    }
    json_array_extend(json_object_get(report, "checks"), json_object_get(suite, "checks"));
    json_object_update_missing(report, suite);
    return passed;
}

bool report_check(struct context *ctx, const struct image *image, json_t *report, struct error *err)
{
    json_t *checks;
    if (!audit_image(ctx, image, &(struct audit_options){}, &checks, err))
        return false;
    json_array_extend(json_object_get(report, "checks"), checks);
    if (!audit_verdict(checks, err)) {
        report_skip(report, "gpu", "the static audit failed");
        return false;
    }
    ui_step(ctx->ui, "Audited", "device code and libraries: no fault");
    return check_on_gpu(ctx, image, report, err);
}
