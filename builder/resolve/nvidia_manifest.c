#include "resolve/nvidia_manifest.h"

#include "base/path.h"
#include "base/text.h"
#include "base/url.h"

#include <stdlib.h>
#include <string.h>

static bool load(struct context *ctx, struct fetcher *fetcher, const char *name, unsigned max_age,
                 struct manifest *manifest, struct error *err)
{
    struct index_file index;
    json_t *document;
    if (!fetch_index(fetcher, manifest->source, path_join(ctx->arena, manifest->folder, name), max_age,
                     &index, err))
        return false;
    if (!json_read_file(ctx->arena, index.file, &document, err))
        return error_context(err, "reading NVIDIA's manifest `%s`", name);
    manifest->document = document;
    return true;
}

bool manifest_open(struct context *ctx, struct fetcher *fetcher, const char *place, unsigned max_age,
                   struct manifest *out, struct error *err)
{
    const char *folder = path_parent(ctx->arena, url_scrub(ctx->arena, place));
    *out = (struct manifest){*folder ? folder : ".", ""};
    if (!load(ctx, fetcher, path_name(place), max_age, out, err))
        return false;
    out->label = version_after(ctx->arena, path_name(place), "redistrib_")
                     ?: json_text(out->document, "release_label");
    return (out->label && version_is_valid(out->label)) ||
           error_set(err, ERROR_RECIPE, "`%s` is not one of NVIDIA's manifests: it has no `release_label`",
                     path_name(place));
}

/* Where an archive is built for several toolkits, they are keys such as "cuda12" or "cuda13.5". */
static const json_t *file_record(struct arena *arena, const json_t *component, const struct target *target)
{
    const json_t *record =
        json_object_get(component, text_equal(target->arch, "arm64") ? "linux-sbsa" : "linux-x86_64");
    if (json_object_get(record, "relative_path"))
        return record;
    return json_object_get(record, arena_printf(arena, "cuda%s", target->toolkit))
               ?: json_object_get(record, arena_printf(arena, "cuda%u", version_field(target->toolkit, 0)));
}

bool manifest_package(struct arena *arena, const struct manifest *manifest, const struct target *target,
                      const char *archive, struct package *out, struct error *err)
{
    const json_t *component = json_object_get(manifest->document, archive);
    const json_t *record = file_record(arena, component, target);
    if (!record)
        return error_set(err, ERROR_NOT_FOUND, "NVIDIA's release %s has no `%s` for %s", manifest->label,
                         archive, target->arch);
    const char *path = path_in_image(arena, json_text(record, "relative_path") ?: "..");
    const char *size = json_text(record, "size");
    *out = (struct package){
        .kind = PACKAGE_NVIDIA,
        .source = manifest->source,
        .name = archive,
        .version = version_truncate(arena, json_text(component, "version") ?: "", 4),
        .build = "",
        .size = (uint64_t)MAX(size ? strtoll(size, nullptr, 10) : json_number(record, "size"), 0),
        .details = json_keep(arena, json_pack("{ss}", "release", manifest->label)),
    };
    if (!path || text_has_control(path) || !version_is_valid(out->version) ||
        !sha256_parse(json_text(record, "sha256") ?: "", &out->sha256))
        return error_set(err, ERROR_INTEGRITY,
                         "NVIDIA's manifest %s has no valid path, version and digest for `%s`",
                         manifest->label, archive);
    out->path = path_join(arena, manifest->folder, path);
    return true;
}

static struct strv pinned_first(const struct nvidia_query *query, const struct strv *labels,
                                const char *archive)
{
    struct strv ordered = {};
    const struct package *pin = lock_find(&(struct lock){.packages = *query->pins}, PACKAGE_NVIDIA, archive);
    const char *pinned = pin ? json_text(pin->details, "release") : nullptr;
    if (pinned && strv_contains(labels, pinned))
        strv_add(query->ctx->arena, &ordered, pinned);
    vec_each(label, labels)
        strv_add_unique(query->ctx->arena, &ordered, *label);
    return ordered;
}

bool manifest_find(const struct nvidia_query *query, const char *product, const struct strv *labels,
                   const char *archive, struct manifest *out, struct error *err)
{
    struct arena *arena = query->ctx->arena;
    const struct target *target = &query->choice->target;
    const char *as_of = query->recipe->as_of;
    struct strv ordered = pinned_first(query, labels, archive);
    vec_each(label, &ordered) {
        *out = (struct manifest){"nvidia-redist", arena_printf(arena, "%s/redist", product), *label};
        if (!load(query->ctx, query->fetcher, arena_printf(arena, "redistrib_%s.json", *label),
                  query->max_age, out, err)) {
            if (!error_catch(err, ERROR_NOT_FOUND))
                return false;
        } else if (file_record(arena, json_object_get(out->document, archive), target) &&
                   (!as_of || strcmp(json_text(out->document, "release_date") ?: "", as_of) <= 0)) {
            return true;
        }
    }
    error_record(err, ERROR_RECIPE, "NVIDIA has no `%s` for toolkit %s on %s%s%s; its releases %s were tried",
                 archive, target->toolkit, target->arch, as_of ? " as of " : "", as_of ?: "",
                 strv_join(arena, labels, ", "));
    return error_hint(err, "give the path or URL of %s",
                      text_equal(product, "cudnn") ? "an archive as `cudnn`" : "a runfile as `toolkit`");
}
