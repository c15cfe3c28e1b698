#include "image/image.h"

#include "base/text.h"
#include "piece/layer.h"

#include <string.h>

#define OCI_TYPE "application/vnd.oci.image."

enum {
    MOST_FOREIGN_LAYERS = 500 /* what overlayfs can stack */
};

static const char *prefixed(struct arena *arena, const struct sha256 *digest)
{
    return arena_printf(arena, "sha256:%s", digest->hex);
}

json_t *image_descriptor(const char *media_type, const struct sha256 *digest, uint64_t size)
{
    return json_pack("{s:s, s:s+, s:I}", "mediaType", media_type, "digest", "sha256:", digest->hex, "size",
                     (json_int_t)size);
}

json_t *image_index(json_t *descriptors)
{
    return json_pack("{s:i, s:s, s:o}", "schemaVersion", 2, "mediaType", OCI_TYPE "index.v1+json",
                     "manifests", descriptors);
}

json_t *image_index_entry(const struct image *image, const char *tag)
{
    json_t *descriptor = image_descriptor(image->manifest_type, &image->digest, image->manifest.len);
    json_object_update_new(descriptor,
                           json_pack("{s:{s:s, s:s}, s:{s:s*}}", "platform", "architecture", image->arch,
                                     "os", "linux", "annotations", IMAGE_TAG_ANNOTATION, tag));
    return descriptor;
}

static json_t *strings_or_nothing(const struct strv *strings)
{
    return strings->len ? json_from_strv(strings) : nullptr;
}

static json_t *make_config(struct arena *arena, const struct image *image)
{
    json_t *env = json_array(), *diff_ids = json_array(), *history = json_array();
    map_each(variable, &image->env)
        json_array_append_new(env, json_sprintf("%s=%s", variable->key, (const char *)variable->value));
    vec_each(layer, &image->layers) {
        json_array_append_new(diff_ids, json_string(prefixed(arena, &layer->diff_id)));
        json_array_append_new(
            history, json_pack("{s:s, s:s*}", "created", IMAGE_CREATED, "created_by", layer->comment));
    }
    json_t *config =
        json_pack("{s:s*, s:o, s:o*, s:o*, s:s*, s:o}", "User", image->user, "Env", env, "Entrypoint",
                  strings_or_nothing(&image->entrypoint), "Cmd", strings_or_nothing(&image->cmd),
                  "WorkingDir", image->workdir, "Labels", json_from_map(&image->labels));
    return json_keep(arena, json_pack("{s:s, s:s, s:s, s:o, s:{s:s, s:o}, s:o}", "created", IMAGE_CREATED,
                                      "architecture", image->arch, "os", "linux", "config", config, "rootfs",
                                      "type", "layers", "diff_ids", diff_ids, "history", history));
}

static json_t *make_manifest(struct arena *arena, const struct image *image)
{
    static const char *const layer_types[] = {[CODEC_ZSTD] = OCI_TYPE "layer.v1.tar+zstd",
                                              [CODEC_GZIP] = OCI_TYPE "layer.v1.tar+gzip",
                                              [CODEC_NONE] = OCI_TYPE "layer.v1.tar"};
    json_t *layers = json_array();
    vec_each(layer, &image->layers)
        json_array_append_new(layers,
                              image_descriptor(layer_types[layer->codec], &layer->digest, layer->size));
    return json_keep(
        arena, json_pack("{s:i, s:s, s:o, s:o}", "schemaVersion", 2, "mediaType", image->manifest_type,
                         "config", image_descriptor(OCI_TYPE "config.v1+json", &image->id, image->config.len),
                         "layers", layers));
}

void image_seal(struct arena *arena, struct image *image)
{
    image->config = text_bytes(json_compact(arena, make_config(arena, image)));
    image->id = sha256_of(image->config);
    image->manifest_type = OCI_TYPE "manifest.v1+json";
    image->manifest = text_bytes(json_compact(arena, make_manifest(arena, image)));
    image->digest = sha256_of(image->manifest);
}

static bool parse_digest(const char *text, struct sha256 *out, struct error *err)
{
    return (text && sha256_parse(text_after(text, "sha256:"), out)) ||
           error_set(err, ERROR_INTEGRITY, "the image has the digest `%s`, which is not a SHA-256",
                     text ? text : "");
}

bool image_descriptor_digest(const json_t *descriptor, struct sha256 *out, struct error *err)
{
    return parse_digest(json_text(descriptor, "digest"), out, err);
}

const json_t *image_pick_platform(const json_t *index, const char *arch)
{
    size_t i;
    const json_t *descriptor;
    json_array_foreach(json_object_get(index, "manifests"), i, descriptor) {
        const json_t *platform = json_object_get(descriptor, "platform");
        if (platform ? text_equal(json_text(platform, "os"), "linux") &&
                           text_equal(json_text(platform, "architecture"), arch)
                     : !json_text(descriptor, "artifactType"))
            return descriptor;
    }
    return nullptr;
}

static const char *unless_empty(const char *text)
{
    return text && *text ? text : nullptr;
}

static void parse_settings(struct arena *arena, json_t *settings, struct image *out)
{
    struct strv env = json_strings(arena, settings, "Env");
    vec_each(variable, &env) {
        const char *equals = strchr(*variable, '=');
        if (equals)
            map_put(arena, &out->env, arena_copy(arena, *variable, (size_t)(equals - *variable)), equals + 1);
    }
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(settings, "Labels"), name, value)
        if (json_is_string(value))
            map_put(arena, &out->labels, name, json_string_value(value));
    out->workdir = unless_empty(json_text(settings, "WorkingDir"));
    out->user = unless_empty(json_text(settings, "User"));
    out->entrypoint = json_strings(arena, settings, "Entrypoint");
    out->cmd = json_strings(arena, settings, "Cmd");
}

static bool parse_layer(const json_t *descriptor, const char *diff_id, struct layer *out, struct error *err)
{
    const char *type = json_text(descriptor, "mediaType");
    if (!type ||
        !text_matches_any(type, (const char *[]){"*.tar", "*.tar[+.]gzip", "*.tar[+.]zstd", nullptr}))
        return error_set(err, ERROR_INTEGRITY,
                         "the image has a layer of the type `%s`, which is not a tar archive",
                         type ? type : "");
    out->codec = text_ends_with(type, "zstd")   ? CODEC_ZSTD
                 : text_ends_with(type, "gzip") ? CODEC_GZIP
                                                : CODEC_NONE;
    out->size = (uint64_t)json_number(descriptor, "size");
    return image_descriptor_digest(descriptor, &out->digest, err) &&
           parse_digest(diff_id, &out->diff_id, err);
}

static bool parse_layers(struct arena *arena, const json_t *manifest, const json_t *config, struct image *out,
                         struct error *err)
{
    const json_t *layers = json_object_get(manifest, "layers"), *item;
    struct strv diff_ids = json_strings(arena, json_object_get(config, "rootfs"), "diff_ids");
    if (json_array_size(layers) != diff_ids.len)
        return error_set(err, ERROR_INTEGRITY,
                         "the image's manifest and config list different numbers of layers");
    if (diff_ids.len > MOST_FOREIGN_LAYERS)
        return error_set(err, ERROR_INTEGRITY, "the image has more than the limit of %d layers",
                         MOST_FOREIGN_LAYERS);
    size_t i, described = 0;
    json_array_foreach(layers, i, item) {
        vec_push(arena, &out->layers, (struct layer){});
        if (!parse_layer(item, diff_ids.items[i], &out->layers.items[i], err))
            return false;
    }
    json_array_foreach(json_object_get(config, "history"), i, item)
        if (!json_is_true(json_object_get(item, "empty_layer")) && described < out->layers.len)
            out->layers.items[described++].comment = json_text(item, "created_by");
    return true;
}

bool image_parse(struct arena *arena, struct bytes manifest, struct bytes config, struct image *out,
                 struct error *err)
{
    json_t *manifest_json, *config_json;
    struct sha256 promised;
    *out = (struct image){.name = "image",
                          .config = config,
                          .manifest = manifest,
                          .id = sha256_of(config),
                          .digest = sha256_of(manifest)};
    if (!json_parse(arena, manifest, "the manifest", &manifest_json, err) ||
        !json_parse(arena, config, "the image's config", &config_json, err) ||
        !image_descriptor_digest(json_object_get(manifest_json, "config"), &promised, err))
        return false;
    if (!sha256_equal(&promised, &out->id))
        return error_set(err, ERROR_INTEGRITY,
                         "the image's config does not have the digest that its manifest gives");

    out->manifest_type = json_text(manifest_json, "mediaType");
    if (!out->manifest_type)
        out->manifest_type = OCI_TYPE "manifest.v1+json";
    out->arch = json_text(config_json, "architecture");
    if (!out->arch)
        return error_set(err, ERROR_INTEGRITY,
                         "it is not a container image: its config names no architecture");
    parse_settings(arena, json_object_get(config_json, "config"), out);
    return parse_layers(arena, manifest_json, config_json, out, err);
}

uint64_t image_size(const struct image *image)
{
    uint64_t size = 0;
    vec_each(layer, &image->layers)
        size += layer->size;
    return size;
}

struct opening {
    struct context *ctx;
    const struct layer *layer;
    const struct piece *piece;
};

static bool open_layer(void *argument, struct error *err)
{
    struct opening *opening = argument;
    const struct layer *layer = opening->layer;
    struct piece known = {.name = arena_printf(opening->ctx->arena, "layer %.12s", layer->digest.hex),
                          .codec = layer->codec,
                          .blob = layer->file,
                          .blob_size = layer->size,
                          .digest = layer->digest,
                          .diff_id = layer->diff_id};
    return layer_open(opening->ctx, &known, &opening->piece, err);
}

bool image_tree(struct context *ctx, const struct image *image, struct tree **out, struct error *err)
{
    if (!cache_hold(ctx->cache, err))
        return false;
    struct opening *openings = arena_array(ctx->arena, struct opening, image->layers.len);
    for (size_t i = 0; i < image->layers.len; i++) {
        openings[i] = (struct opening){ctx, &image->layers.items[i]};
        pool_submit(ctx->pool, image->layers.items[i].size, open_layer, &openings[i]);
    }
    if (!pool_wait(ctx->pool, err))
        return false;
    *out = tree_new(ctx->arena);
    for (size_t i = 0; i < image->layers.len; i++)
        if (!tree_add(*out, openings[i].piece, err))
            return false;
    return true;
}
