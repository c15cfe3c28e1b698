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
        registry_request(uploader->registry, arena, NULL, arena_printf(arena, "manifests/%s", tag));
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
static bool list_referrer(struct uploader *uploader, const struct image *image, json_t *descriptor,
                          struct error *err)
{
    struct arena *arena = uploader->ctx->arena;
    const char *tag = arena_printf(arena, "sha256-%s", image->digest.hex);
    for (int writes = 0; writes < MOST_INDEX_WRITES; writes++) {
        json_t *listed;
        if (!read_referrers(uploader, tag, &listed, err))
            return false;
        if (is_listed(listed, descriptor))
            return true;
        json_array_append(listed, descriptor);
        json_auto_t *index = image_index(json_incref(listed));
        struct http_response response;
        if (!upload_manifest(uploader, tag, OCI_INDEX_TYPE, text_bytes(json_compact(arena, index)), &response,
                             err))
            return false;
    }
    return error_set(err, ERROR_NETWORK, "the tag `%s` keeps losing what is added to it", tag);
}

static bool attach(struct uploader *uploader, const struct image *image, const struct attachment *attachment,
                   struct error *err)
{
    struct arena *arena = uploader->ctx->arena;
    struct blob parts[] = {blob_of_bytes("an empty config", text_bytes("{}")),
                           blob_of_bytes(attachment->file_name, attachment->content)};
    json_t *content = image_descriptor(attachment->media_type, &parts[1].digest, parts[1].size);
    json_object_set_new(content, "annotations",
                        json_pack("{s:s}", "org.opencontainers.image.title", attachment->file_name));
    json_auto_t *document =
        json_pack("{s:i, s:s, s:s, s:o, s:[o], s:o}", "schemaVersion", 2, "mediaType", OCI_MANIFEST_TYPE,
                  "artifactType", attachment->media_type, "config",
                  image_descriptor(EMPTY_TYPE, &parts[0].digest, parts[0].size), "layers", content, "subject",
                  image_descriptor(image->manifest_type, &image->digest, image->manifest.len));
    struct blob manifest = blob_of_bytes("a manifest", text_bytes(json_compact(arena, document)));
    json_auto_t *descriptor = image_descriptor(OCI_MANIFEST_TYPE, &manifest.digest, manifest.size);
    json_object_set_new(descriptor, "artifactType", json_string(attachment->media_type));

    struct http_response response;
    return upload_blobs(uploader, &(struct blobs){parts, ARRAY_LEN(parts)}, err) &&
           upload_manifest(uploader, json_text(descriptor, "digest"), OCI_MANIFEST_TYPE, manifest.bytes,
                           &response, err) &&
           (map_get(&response.headers, "oci-subject") || list_referrer(uploader, image, descriptor, err));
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
    struct uploader uploader;
    struct http_response response;
    if (!uploader_open(ctx, reference, &uploader, err) || !upload_blobs(&uploader, &blobs, err) ||
        !upload_manifest(&uploader, name, image->manifest_type, image->manifest, &response, err))
        return false;
    vec_each(attachment, attachments) {
        if (attach(&uploader, image, attachment, err))
            continue;
        if (err->kind == ERROR_INTERRUPTED)
            return false;
        ui_warn(ctx->ui, "the image is there, but %s could not be attached to it: %s", attachment->file_name,
                err->cause);
        error_clear(err);
    }
    *out = (struct shipment){place_in_registry(ctx->arena, *reference, image), uploader.sent};
    return true;
}
