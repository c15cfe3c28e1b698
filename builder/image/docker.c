#include "image/docker.h"

#include "base/file.h"
#include "base/text.h"
#include "fetch/reference.h"

static const char *blob_name(struct arena *arena, const struct sha256 *digest)
{
    return arena_printf(arena, "blobs/sha256/%s", digest->hex);
}

static bool add_file(struct writer *out, const char *path, uint64_t size, struct reader *data,
                     struct error *err)
{
    struct tar_entry entry = {path, .type = TAR_FILE, .mode = 0644, .size = size, .mtime = TAR_CONSTANT_TIME};
    return tar_write_entry(out, &entry, data, err);
}

static bool add_bytes(struct writer *out, const char *path, struct bytes content, struct error *err)
{
    scoped_reader struct reader *data = reader_from_bytes(content);
    return add_file(out, path, content.len, data, err);
}

static bool add_layer(struct writer *out, const char *path, const struct layer *layer, struct error *err)
{
    scoped_fd int fd = -1;
    if (!file_open(layer->file, &fd, err))
        return false;
    scoped_reader struct reader *data = reader_from_file(fd, 0, layer->size);
    return add_file(out, path, layer->size, data, err);
}

bool docker_archive_stream(const struct image *image, const char *name, struct writer *out, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    const char *config = blob_name(arena, &image->id);
    struct strv layers = {};
    vec_each(layer, &image->layers) {
        const char *path = blob_name(arena, &layer->digest);
        if (!strv_contains(&layers, path) && !add_layer(out, path, layer, err))
            return false;
        vec_push(arena, &layers, path);
    }
    json_t *entry = image_index_entry(image, name);
    if (name)
        json_object_set_new(json_object_get(entry, "annotations"), "io.containerd.image.name",
                            json_string(name));
    json_auto_t *index = image_index(json_pack("[o]", entry));
    json_auto_t *classic = json_pack("[{s:s, s:[s*], s:o}]", "Config", config, "RepoTags", name, "Layers",
                                     json_from_strv(&layers));
    return add_bytes(out, config, image->config, err) &&
           add_bytes(out, blob_name(arena, &image->digest), image->manifest, err) &&
           add_bytes(out, "oci-layout", text_bytes(IMAGE_LAYOUT_MARKER), err) &&
           add_bytes(out, "index.json", text_bytes(json_compact(arena, index)), err) &&
           add_bytes(out, "manifest.json", text_bytes(json_compact(arena, classic)), err) &&
           tar_write_end(out, err);
}

bool docker_archive_write(struct context *ctx, const struct image *image, enum codec codec, const char *path,
                          struct error *err)
{
    (void)codec;
    struct reference name;
    scoped_new_file struct new_file file = {};
    return reference_parse(ctx->arena, reference_name_from(ctx->arena, image->name), &name, err) &&
           new_file_open(&file, path, 0666, err) &&
           docker_archive_stream(image, reference_format(ctx->arena, &name), file.writer, err) &&
           new_file_commit(&file, err);
}
