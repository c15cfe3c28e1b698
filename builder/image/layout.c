/* The OCI image layout: oci-layout, index.json and blobs/sha256/. */
#include "image/image.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"

#include <string.h>

#define OUR_ANNOTATION "cudabox.version"

enum {
    DEEPEST_INDEX = 4
};

static const char *blob_path(struct arena *arena, const char *folder, const struct sha256 *digest)
{
    return arena_printf(arena, "%s/blobs/sha256/%s", folder, digest->hex);
}

static json_t *make_index(const struct image *image)
{
    json_t *entry = image_index_entry(image, "latest");
    json_object_set_new(json_object_get(entry, "annotations"), OUR_ANNOTATION, json_string(CUDABOX_VERSION));
    return image_index(json_pack("[o]", entry));
}

bool image_layout_is_ours(const char *folder)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    json_t *index;
    if (!json_read_file(arena, path_join(arena, folder, "index.json"), &index, &err))
        return err.kind == ERROR_NOT_FOUND || !file_exists(folder);
    const json_t *manifests = json_object_get(index, "manifests");
    return json_array_size(manifests) == 1 &&
           json_text(json_object_get(json_array_get(manifests, 0), "annotations"), OUR_ANNOTATION);
}

static bool place_layer(struct context *ctx, const struct layer *layer, const char *folder, struct error *err)
{
    const char *path = blob_path(ctx->arena, folder, &layer->digest);
    return cache_verify(ctx->cache, path, &layer->digest) ||
           (file_link(layer->file, path, err) && cache_vouch(ctx->cache, path, &layer->digest, err));
}

static bool remove_unused(struct arena *arena, const struct image *image, const char *folder,
                          struct error *err)
{
    const char *blobs = path_join(arena, folder, "blobs/sha256");
    struct strv names, used = {};
    strv_add(arena, &used, image->id.hex, image->digest.hex);
    vec_each(layer, &image->layers)
        vec_push(arena, &used, layer->digest.hex);
    if (!folder_list(arena, blobs, &names, err))
        return false;
    vec_each(name, &names)
        if (!strv_contains(&used, *name) && !folder_remove(path_join(arena, blobs, *name), err))
            return false;
    if (!folder_list(arena, folder, &names, err))
        return false;
    vec_each(name, &names)
        if (text_starts_with(*name, TEMPORARY_MARK) && !folder_remove(path_join(arena, folder, *name), err))
            return false;
    return true;
}

bool image_write_layout(struct context *ctx, const struct image *image, const char *folder, struct error *err)
{
    struct arena *arena = ctx->arena;
    if (!file_write(blob_path(arena, folder, &image->id), image->config, 0444, err) ||
        !file_write(blob_path(arena, folder, &image->digest), image->manifest, 0444, err))
        return false;
    vec_each(layer, &image->layers)
        if (!place_layer(ctx, layer, folder, err))
            return false;
    json_auto_t *index = make_index(image);
    return file_write(path_join(arena, folder, "oci-layout"), text_bytes(IMAGE_LAYOUT_MARKER), 0666, err) &&
           json_write_file(path_join(arena, folder, "index.json"), index, err) &&
           remove_unused(arena, image, folder, err);
}

static bool read_blob(struct arena *arena, const char *folder, const json_t *descriptor, struct bytes *bytes,
                      json_t **json, struct error *err)
{
    struct sha256 promised;
    if (!image_descriptor_digest(descriptor, &promised, err))
        return false;
    const char *path = blob_path(arena, folder, &promised);
    if (!file_read(arena, path, LIMIT_DOCUMENT_SIZE, bytes, err))
        return false;
    struct sha256 actual = sha256_of(*bytes);
    if (!sha256_equal(&actual, &promised))
        return error_set(err, ERROR_INTEGRITY, "`%s` does not have the digest that names it", path);
    return json_parse(arena, *bytes, path, json, err);
}

/* Narrows the layout's index to the images with this tag. With no tag, it must hold only one, or "latest". */
static bool keep_tag(struct arena *arena, json_t *index, const char *tag, struct error *err)
{
    json_t *manifests = json_object_get(index, "manifests"), *descriptor, *kept = json_array();
    struct strv tags = {};
    size_t i;
    json_array_foreach(manifests, i, descriptor) {
        const char *name = json_text(json_object_get(descriptor, "annotations"), IMAGE_TAG_ANNOTATION);
        if (name)
            strv_add_unique(arena, &tags, name);
        if (text_equal(name, tag ? tag : "latest"))
            json_array_append(kept, descriptor);
    }
    json_keep(arena, kept);
    if (!tag && tags.len <= 1)
        return true;
    if (json_array_size(kept))
        return json_object_set(index, "manifests", kept) == 0;
    error_set(err, ERROR_USAGE, "the layout has no image tagged `%s`", tag ? tag : "latest");
    return tags.len && error_hint(err, "name one as oci:DIR:TAG; it has %s", strv_join(arena, &tags, ", "));
}

static bool read_image(struct arena *arena, const char *folder, json_t *index, const char *arch,
                       struct image *out, struct error *err)
{
    struct bytes manifest = {}, config;
    json_t *document = index;
    for (int depth = 0; depth == 0 || json_object_get(document, "manifests"); depth++) {
        const json_t *manifests = json_object_get(document, "manifests");
        const json_t *descriptor = json_array_size(manifests) == 1 ? json_array_get(manifests, 0)
                                                                   : image_pick_platform(document, arch);
        if (!descriptor || depth == DEEPEST_INDEX)
            return error_set(err, ERROR_USAGE, "the layout has no image for linux/%s", arch);
        if (!read_blob(arena, folder, descriptor, &manifest, &document, err))
            return false;
    }
    if (!read_blob(arena, folder, json_object_get(document, "config"), &config, &document, err) ||
        !image_parse(arena, manifest, config, out, err))
        return false;
    vec_each(layer, &out->layers)
        layer->file = blob_path(arena, folder, &layer->digest);
    out->name = text_printable(arena, path_name(folder));
    return true;
}

const char *image_layout_folder(struct arena *arena, const char *reference)
{
    const char *colon = file_exists(reference) ? nullptr : strchr(path_name(reference), ':');
    return colon ? arena_copy(arena, reference, (size_t)(colon - reference)) : reference;
}

bool image_read_layout(struct context *ctx, const char *reference, const char *arch, struct image *out,
                       struct error *err)
{
    struct arena *arena = ctx->arena;
    const char *folder = image_layout_folder(arena, reference);
    if (!file_exists(path_join(arena, folder, "oci-layout"))) {
        error_set(err, ERROR_USAGE, "`%s` is not an OCI layout: it has no file `oci-layout`", folder);
        if (file_exists(path_join(arena, folder, "oci/oci-layout")))
            return error_hint(err, "an output folder has its layout in `%s`",
                              path_join(arena, folder, "oci"));
        return error_hint(err, "`skopeo copy SOURCE oci:DIR` makes one from any image");
    }
    json_t *index;
    if (!json_read_file(arena, path_join(arena, folder, "index.json"), &index, err) ||
        !keep_tag(arena, index, text_after(reference + strlen(folder), ":"), err) ||
        !read_image(arena, file_absolute(arena, folder), index, arch, out, err))
        return error_context(err, "reading the OCI layout `%s`", folder);
    return true;
}
