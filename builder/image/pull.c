#include "image/pull.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "fetch/reference.h"

enum {
    DEEPEST_INDEX = 4
};

struct pull {
    struct context *ctx;
    struct fetcher *fetcher;
    const char *source, *arch;
};

/* `section` is a registry's. A layout keeps manifests among its blobs. */
static struct download pinned(const struct pull *self, const char *section, const struct sha256 *digest,
                              uint64_t size)
{
    const char *path = text_starts_with(self->source, REFERENCE_SCHEME)
                           ? arena_printf(self->ctx->arena, "%s/sha256:%s", section, digest->hex)
                           : path_join(self->ctx->arena, "blobs/sha256", digest->hex);
    return (struct download){self->source, path, *digest, size};
}

static bool read_document(const struct pull *self, struct download download, struct bytes *bytes,
                          json_t **json, struct error *err)
{
    struct arena *arena = self->ctx->arena;
    return (*download.sha256.hex ? fetch_one : fetch_unpinned)(self->fetcher, &download, err) &&
           file_read(arena, download.file, LIMIT_MANIFEST_SIZE, bytes, err) &&
           json_parse(arena, *bytes, download.path, json, err);
}

static bool read_described(const struct pull *self, const char *section, const json_t *descriptor,
                           struct bytes *bytes, json_t **json, struct error *err)
{
    struct sha256 digest;
    int64_t size = json_number(descriptor, "size");
    if (!image_descriptor_digest(descriptor, &digest, err))
        return false;
    if (size <= 0 || (uint64_t)size > LIMIT_MANIFEST_SIZE)
        return error_set(err, ERROR_INTEGRITY,
                         "it names a manifest or config of %jd bytes, and the limit is %zu", (intmax_t)size,
                         LIMIT_MANIFEST_SIZE);
    return read_document(self, pinned(self, section, &digest, (uint64_t)size), bytes, json, err);
}

static bool read_manifest(const struct pull *self, struct download first, struct bytes *bytes, json_t **json,
                          struct error *err)
{
    if (!read_document(self, first, bytes, json, err))
        return err->kind == ERROR_NOT_FOUND &&
               error_hint(err, self->ctx->offline ? "run this once without --offline"
                                                  : "check the image's name and tag");
    for (int depth = 0; json_object_get(*json, "manifests"); depth++) {
        const json_t *descriptor = image_pick_platform(*json, self->arch);
        if (!descriptor || depth == DEEPEST_INDEX)
            return error_set(err, ERROR_USAGE, "it has no image for linux/%s", self->arch);
        if (!read_described(self, "manifests", descriptor, bytes, json, err))
            return false;
    }
    return json_number(*json, "schemaVersion") == 2 ||
           error_set(err, ERROR_INTEGRITY, "its manifest is not in OCI's format or in Docker's current one");
}

static bool fetch_layers(const struct pull *self, struct image *image, struct error *err)
{
    struct download *downloads = arena_array(self->ctx->arena, struct download, image->layers.len);
    for (size_t i = 0; i < image->layers.len; i++) {
        const struct layer *layer = &image->layers.items[i];
        if (!layer->size || layer->size > LIMIT_PACKAGE_UNPACKED)
            return error_set(err, ERROR_INTEGRITY, "its manifest gives a layer the size %jd",
                             (intmax_t)layer->size);
        downloads[i] = pinned(self, "blobs", &layer->digest, layer->size);
    }
    if (!fetch_all(self->fetcher, downloads, image->layers.len, nullptr, err))
        return err->kind == ERROR_INTEGRITY && !self->ctx->offline &&
               error_hint(err, "the image is damaged where it is kept; push or copy it there again");
    for (size_t i = 0; i < image->layers.len; i++) {
        struct stat status;
        if (stat(downloads[i].file, &status) != 0 || (uint64_t)status.st_size != downloads[i].size)
            return error_set(err, ERROR_INTEGRITY,
                             "layer %.12s does not have the size that the manifest gives",
                             downloads[i].sha256.hex);
        image->layers.items[i].file = downloads[i].file;
    }
    return true;
}

static bool pull(const struct pull *self, struct download first, struct image *out, struct error *err)
{
    struct bytes manifest, config;
    json_t *document;
    if (!read_manifest(self, first, &manifest, &document, err) ||
        !read_described(self, "blobs", json_object_get(document, "config"), &config, &document, err) ||
        !image_parse(self->ctx->arena, manifest, config, out, err))
        return false;
    out->name = path_name(self->source);
    return fetch_layers(self, out, err);
}

bool image_pull(struct context *ctx, struct fetcher *fetcher, const char *reference, const char *arch,
                struct image *out, struct error *err)
{
    struct reference parsed;
    if (!reference_parse(ctx->arena, reference, &parsed, err))
        return false;
    const struct pull self = {ctx, fetcher, reference_source(ctx->arena, &parsed), arch};
    struct download tagged = {self.source, path_join(ctx->arena, "manifests", parsed.tag)};
    return pull(&self, *parsed.digest.hex ? pinned(&self, "manifests", &parsed.digest, 0) : tagged, out,
                err) ||
           error_context(err, "pulling `%s`", reference);
}

bool image_pull_layout(struct context *ctx, struct fetcher *fetcher, const char *folder,
                       const struct sha256 *digest, const char *arch, struct image *out, struct error *err)
{
    const struct pull self = {ctx, fetcher, folder, arch};
    return pull(&self, pinned(&self, "manifests", digest, 0), out, err);
}
