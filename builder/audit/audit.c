/* Runs the checks, and turns what they find into the cached result. */
#include "audit/subject.h"

#include "base/interrupt.h"
#include "base/text.h"

#include <string.h>

/* Raise it whenever some image's result would change. */
#define AUDIT_VERSION 5
#define CACHE_SECTION "audits"

static const struct {
    const char *name;
    void (*run)(const struct audit *audit, struct check *check);
} all_checks[] = {
    {"loading", check_loading}, {"driver floor", check_driver},     {"device code", check_device_code},
    {"copies", check_copies},   {"run-time needs", check_run_time},
};

json_t *audit_json_text(const struct audit *audit, const char *text)
{
    return text ? json_string(text_printable(audit->arena, text)) : json_null();
}

static json_t *finding_to_json(const struct audit *audit, const struct finding *finding, const char *id)
{
    static const char *const names[] = {"note", "advice", "error"};
    bool is_waived = finding->severity != SEVERITY_NOTE && strv_contains(&audit->accept, id);
    const char *severity = is_waived ? "accepted" : names[finding->severity];
    return json_pack("{s:o, s:s, s:o, s:o, s:o}", "id", audit_json_text(audit, id), "severity", severity,
                     "file", audit_json_text(audit, finding->file), "message",
                     audit_json_text(audit, finding->message), "hint", audit_json_text(audit, finding->hint));
}

/* The gravest first, and only the first finding of each ID. */
static json_t *findings_to_json(const struct audit *audit, const struct check *check)
{
    json_t *findings = json_array();
    struct map seen = {};
    for (int severity = SEVERITY_ERROR; severity >= SEVERITY_NOTE; severity--)
        vec_each(finding, &check->findings) {
            const char *id = arena_printf(audit->arena, "%s:%s", finding->kind, finding->subject);
            if ((int)finding->severity != severity || map_get(&seen, id))
                continue;
            map_put(audit->arena, &seen, id, finding);
            json_array_append_new(findings, finding_to_json(audit, finding, id));
        }
    return findings;
}

static const json_t *first_with_severity(const json_t *findings, const char *severity)
{
    size_t index;
    json_t *finding;
    json_array_foreach(findings, index, finding)
        if (text_equal(json_text(finding, "severity"), severity))
            return finding;
    return nullptr;
}

static json_t *check_to_json(const struct audit *audit, const char *name, const struct check *check)
{
    json_t *findings = findings_to_json(audit, check);
    const json_t *error = first_with_severity(findings, "error");
    const char *status = check->skipped ? "skipped" : "passed", *detail = check->skipped ?: check->detail;
    if (first_with_severity(findings, "accepted"))
        detail = arena_printf(audit->arena, "apart from what `accept` waives: %s", detail);
    json_t *result =
        json_pack("{s:s, s:s, s:o, s:s*, s:o}", "name", name, "status", error ? "failed" : status, "detail",
                  audit_json_text(audit, error ? json_text(error, "message") : detail), "hint",
                  json_text(error, "hint"), "findings", findings);
    json_object_update(result, check->extra);
    return result;
}

static bool run_checks(struct context *ctx, const struct image *image, const struct audit_options *options,
                       json_t **checks, struct error *err)
{
    struct tree *tree;
    if (!image_tree(ctx, image, &tree, err))
        return false;
    scoped_arena struct arena *arena = arena_new();
    struct audit audit = {arena, catalog_load(arena), image, tree};
    if (!audit_prepare(&audit, options, err))
        return false;

    *checks = json_keep(ctx->arena, json_array());
    for (size_t i = 0; i < ARRAY_LEN(all_checks); i++) {
        struct check check = {};
        all_checks[i].run(&audit, &check);
        json_array_append_new(*checks, check_to_json(&audit, all_checks[i].name, &check));
    }
    return interrupt_check(err);
}

bool audit_image(struct context *ctx, const struct image *image, const struct audit_options *options,
                 json_t **checks, struct error *err)
{
    struct arena *arena = ctx->arena;
    struct sha256 key = sha256_of(text_bytes(
        arena_printf(arena, CUDABOX_VERSION " %d %d %s\n%s\n%s\n%s", AUDIT_VERSION, ELF_FACTS_VERSION,
                     image->id.hex, options->driver ?: "", strv_join(arena, &options->gpus, ","),
                     strv_join(arena, &options->accept, "\n"))));
    struct bytes record;
    if (!cache_hold(ctx->cache, err))
        return false;
    if (cache_get(ctx->cache, CACHE_SECTION, &key, &record))
        return json_parse(arena, record, "a cached audit", checks, err);
    if (!run_checks(ctx, image, options, checks, err))
        return error_context(err, "auditing the image");
    return cache_put(ctx->cache, CACHE_SECTION, &key, text_bytes(json_compact(arena, *checks)), err);
}
