#include "ship/to_registry.h"

#include "base/text.h"
#include "ship/place.h"
#include "ship/upload.h"

#define EMPTY_TYPE "application/vnd.oci.empty.v1+json"

enum {
    MOST_INDEX_WRITES = 5
};

/* The list of referrers that clients keep under a tag, in registries that keep none themselves. */
static bool read_referrers(struct uploader *uploader, const char *tag, json_t **listed, struct error *err)
{
    struct arena *arena = uploader->ctx->arena;
    struct http_request request =
        registry_request(uploader->registry, arena, nullptr, arena_printf(arena, "manifests/%s", tag));
    struct http_response response;
    json_t *index;
    *listed = json_keep(arena, json_array());
    if (!http_send(uploader->http, arena, &request, &response, err))
        return false;
    if (response.status == 404)
        return true;
    if (!registry_expect_success(uploader->registry, &response, err) ||
        !json_parse(arena, response.body, tag, &index, err))
        return false;
    return json_array_extend(*listed, json_object_get(index, "manifests")) == 0 ||
           error_set(err, ERROR_INTEGRITY, "the tag `%s` holds something other than a list of referrers",
                     tag);
}

static bool is_listed(const json_t *listed, const json_t *descriptor)
{
    size_t i;
    const json_t *each;
    json_array_foreach(listed, i, each)
        if (text_equal(json_text(each, "digest"), json_text(descriptor, "digest")))
            return true;
    return false;
}

/* Another writer may replace the list at the same moment, so it is read back. */
static bool list_referrers(struct uploader *uploader, const struct image *image, const json_t *descriptors,
                           struct error *err)
{
    struct arena *arena = uploader->ctx->arena;
    const char *tag = arena_printf(arena, "sha256-%s", image->digest.hex);
    for (int writes = 0; writes < MOST_INDEX_WRITES; writes++) {
        json_t *listed, *descriptor;
        if (!read_referrers(uploader, tag, &listed, err))
            return false;
        size_t i, before = json_array_size(listed);
        json_array_foreach(descriptors, i, descriptor)
            if (!is_listed(listed, descriptor))
                json_array_append(listed, descriptor);
        if (json_array_size(listed) == before)
            return true;
        json_auto_t *index = image_index(json_incref(listed));
        struct http_response response;
        if (!upload_manifest(uploader, tag, OCI_INDEX_TYPE, text_bytes(json_compact(arena, index)), &response,
                             err))
            return false;
    }
    return error_set(err, ERROR_NETWORK, "the tag `%s` keeps losing what is added to it", tag);
}

static struct blob empty_config(void)
{
    return blob_of_bytes("an empty config", text_bytes("{}"));
}

static struct blob describe(struct arena *arena, const struct image *image,
                            const struct attachment *attachment)
{
    struct blob config = empty_config();
    json_t *layer = image_descriptor(attachment->media_type, &attachment->blob.digest, attachment->blob.size);
    json_object_set_new(layer, "annotations",
                        json_pack("{s:s}", "org.opencontainers.image.title", attachment->blob.name));
    json_auto_t *document =
        json_pack("{s:i, s:s, s:s, s:o, s:[o], s:o}", "schemaVersion", 2, "mediaType", OCI_MANIFEST_TYPE,
                  "artifactType", attachment->media_type, "config",
                  image_descriptor(EMPTY_TYPE, &config.digest, config.size), "layers", layer, "subject",
                  image_descriptor(image->manifest_type, &image->digest, image->manifest.len));
    return blob_of_bytes("a manifest", text_bytes(json_compact(arena, document)));
}

/* Their blobs are there already. */
static bool attach(struct uploader *uploader, const struct image *image,
                   const struct attachments *attachments, struct error *err)
{
    struct arena *arena = uploader->ctx->arena;
    json_auto_t *unlisted = json_array();
    vec_each(attachment, attachments) {
        struct blob manifest = describe(arena, image, attachment);
        json_auto_t *descriptor = image_descriptor(OCI_MANIFEST_TYPE, &manifest.digest, manifest.size);
        json_object_set_new(descriptor, "artifactType", json_string(attachment->media_type));
        struct http_response response;
        if (!upload_manifest(uploader, json_text(descriptor, "digest"), OCI_MANIFEST_TYPE, manifest.bytes,
                             &response, err))
            return false;
        if (!map_get(&response.headers, "oci-subject"))
            json_array_append(unlisted, descriptor);
    }
    return !json_array_size(unlisted) || list_referrers(uploader, image, unlisted, err);
}

bool push_to_registry(struct context *ctx, const struct image *image, const struct reference *reference,
                      const struct attachments *attachments, struct shipment *out, struct error *err)
{
    if (*reference->digest.hex && !sha256_equal(&reference->digest, &image->digest))
        return error_set(err, ERROR_USAGE, "the destination names another digest than the image's, sha256:%s",
                         image->digest.hex);
    const char *name =
        *reference->digest.hex ? arena_printf(ctx->arena, "sha256:%s", image->digest.hex) : reference->tag;
    struct blobs blobs = blobs_of_image(ctx->arena, image);
    vec_each(attachment, attachments)
        vec_push(ctx->arena, &blobs, attachment->blob);
    if (attachments->len)
        vec_push(ctx->arena, &blobs, empty_config());
    struct uploader uploader;
    struct http_response response;
    if (!uploader_open(ctx, reference, &uploader, err) || !upload_blobs(&uploader, &blobs, err) ||
        !upload_manifest(&uploader, name, image->manifest_type, image->manifest, &response, err))
        return false;
    if (!attach(&uploader, image, attachments, err)) {
        if (err->kind == ERROR_INTERRUPTED)
            return false;
        ui_warn(ctx->ui,
                "the image is there, but its SBOM and report could not be attached: %s; --no-attach leaves "
                "them out",
                err->cause);
        error_clear(err);
    }
    *out = (struct shipment){place_in_registry(ctx->arena, *reference, image), uploader.sent};
    return true;
}
