/* An OCI image, cudabox's or anyone's, whose blobs are on this machine. */
#pragma once

#include "base/json.h"
#include "piece/tree.h"

struct layer {
    struct sha256 digest, diff_id;
    uint64_t size;
    enum codec codec;
    const char *file;
    const char *comment; /* what it holds, from the history; may be null */
};

struct image {
    const char *name;
    const char *arch;
    struct map env, labels;     /* name → value, in order */
    const char *workdir, *user; /* Null if not set */
    struct strv entrypoint, cmd;
    VEC(struct layer) layers; /* bottom first */

    /* The exact bytes and their digests. The image ID is the config's digest. */
    struct bytes config, manifest;
    const char *manifest_type;
    struct sha256 id, digest;
    const char *folder; /* the output folder, with report.json, if it came from one; else null */
};

/* Where cudabox puts things in an image. */
#define IMAGE_CONDA "opt/conda"
#define IMAGE_CUDA "usr/local/cuda"
#define IMAGE_RECIPE "usr/share/cudabox/recipe.json"
#define IMAGE_LOCK "usr/share/cudabox/lock.json"
#define IMAGE_OWN_LAYER "cudabox " /* and the version: the top layer's comment */
#define IMAGE_SUITE "usr/local/bin/cudabox-check"

#define IMAGE_CREATED "1980-01-02T00:00:00Z" /* TAR_CONSTANT_TIME */
#define IMAGE_TAG_ANNOTATION "org.opencontainers.image.ref.name"
#define IMAGE_LAYOUT_MARKER "{\"imageLayoutVersion\": \"1.0.0\"}\n"

/* Writes `config`, `manifest` and their digests from the other fields. */
void image_seal(struct arena *arena, struct image *image);
/* The reverse, for a manifest and the config that it names. Leaves each layer's `file` to the caller. */
bool image_parse(struct arena *arena, struct bytes manifest, struct bytes config, struct image *out,
                 struct error *err);
/* Of an index's or manifest list's `manifests`, the descriptor for linux on `arch`, or null. */
const json_t *image_pick_platform(const json_t *index, const char *arch);
/* A new reference. */
json_t *image_descriptor(const char *media_type, const struct sha256 *digest, uint64_t size);
/* A new index, which takes over the array `descriptors`. */
json_t *image_index(json_t *descriptors);
/* A new descriptor of the image, for an index. `tag` may be null. */
json_t *image_index_entry(const struct image *image, const char *tag);
/* The hex part of a descriptor's "digest". */
bool image_descriptor_digest(const json_t *descriptor, struct sha256 *out, struct error *err);

/* Of all its layers, as they are stored. */
uint64_t image_size(const struct image *image);

/* `reference` is DIR or DIR:TAG. */
bool image_read_layout(struct context *ctx, const char *reference, const char *arch, struct image *out,
                       struct error *err);
const char *image_layout_folder(struct arena *arena, const char *reference);
/* Makes it the layout's only image, with the tag "latest". Layers are linked where possible, and those that
 * are there stay. The earlier image is whole until the new one is. */
bool image_write_layout(struct context *ctx, const struct image *image, const char *folder,
                        struct error *err);
/* Whether there is no image there, or only what image_write_layout wrote. */
bool image_layout_is_ours(const char *folder);

/* The image's files. A layer that this cache has not seen is verified and indexed first. */
bool image_tree(struct context *ctx, const struct image *image, struct tree **out, struct error *err);
