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
    struct reference reference;
    const char *source;
};

static struct download pinned(const struct pull *self, const char *section, const struct sha256 *digest,
                              uint64_t size)
{
    return (struct download){
        self->source, arena_printf(self->ctx->arena, "%s/sha256:%s", section, digest->hex), *digest, size};
}

static bool read_document(const struct pull *self, struct download download, struct bytes *bytes,
                          json_t **json, struct error *err)
{
    struct arena *arena = self->ctx->arena;
    if (download.size > LIMIT_DOCUMENT_SIZE)
        return error_set(err, ERROR_INTEGRITY, "its manifest or config is larger than %s",
                         text_size(arena, LIMIT_DOCUMENT_SIZE));
    return (*download.sha256.hex ? fetch_one(self->fetcher, &download, err)
                                 : fetch_unpinned(self->fetcher, &download, err)) &&
           file_read(arena, download.file, LIMIT_DOCUMENT_SIZE, bytes, err) &&
           json_parse(arena, *bytes, download.path, json, err);
}

static bool read_described(const struct pull *self, const char *section, const json_t *descriptor,
                           struct bytes *bytes, json_t **json, struct error *err)
{
    struct sha256 digest;
    return image_descriptor_digest(descriptor, &digest, err) &&
           read_document(self, pinned(self, section, &digest, (uint64_t)json_number(descriptor, "size")),
                         bytes, json, err);
}

static bool read_manifest(const struct pull *self, const char *arch, struct bytes *bytes, json_t **json,
                          struct error *err)
{
    const struct reference *reference = &self->reference;
    struct download tagged = {self->source, path_join(self->ctx->arena, "manifests", reference->tag)};
    if (!read_document(self,
                       *reference->digest.hex ? pinned(self, "manifests", &reference->digest, 0) : tagged,
                       bytes, json, err))
        return err->kind == ERROR_NOT_FOUND && error_hint(err, "check the image's name and tag");
    for (int depth = 0; json_object_get(*json, "manifests"); depth++) {
        const json_t *descriptor = image_pick_platform(*json, arch);
        if (!descriptor || depth == DEEPEST_INDEX)
            return error_set(err, ERROR_USAGE, "it has no image for linux/%s", arch);
        if (!read_described(self, "manifests", descriptor, bytes, json, err))
            return false;
    }
    return json_number(*json, "schemaVersion") == 2 ||
           error_set(err, ERROR_INTEGRITY, "its manifest is not in OCI's format or in Docker's current one");
}

static bool fetch_layers(const struct pull *self, struct image *image, struct error *err)
{
    struct download *downloads = arena_array(self->ctx->arena, struct download, image->layers.len);
    for (size_t i = 0; i < image->layers.len; i++)
        downloads[i] = pinned(self, "blobs", &image->layers.items[i].digest, image->layers.items[i].size);
    if (!fetch_all(self->fetcher, downloads, image->layers.len, NULL, err))
        return false;
    for (size_t i = 0; i < image->layers.len; i++)
        image->layers.items[i].file = downloads[i].file;
    return true;
}

bool image_pull(struct context *ctx, struct fetcher *fetcher, const char *reference, const char *arch,
                struct image *out, struct error *err)
{
    struct pull self = {ctx, fetcher};
    if (!reference_parse(ctx->arena, reference, &self.reference, err))
        return false;
    self.source = reference_source(ctx->arena, &self.reference);
    struct bytes manifest, config;
    json_t *document;
    if (!read_manifest(&self, arch, &manifest, &document, err) ||
        !read_described(&self, "blobs", json_object_get(document, "config"), &config, &document, err) ||
        !image_parse(ctx->arena, manifest, config, out, err) || !fetch_layers(&self, out, err))
        return error_context(err, "pulling `%s`", reference);
    out->name = path_name(self.reference.repository);
    return true;
}
