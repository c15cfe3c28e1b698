#include "ship/blob.h"

struct blob blob_of_bytes(const char *name, struct bytes bytes)
{
    return (struct blob){sha256_of(bytes), bytes.len, name, .bytes = bytes};
}

struct blobs blobs_of_image(struct arena *arena, const struct image *image)
{
    struct blobs blobs = {};
    struct strv seen = {};
    vec_each(layer, &image->layers) {
        if (strv_contains(&seen, layer->digest.hex))
            continue;
        vec_push(arena, &seen, layer->digest.hex);
        const char *name = layer->comment ? arena_printf(arena, "the layer of %.80s", layer->comment)
                                          : arena_printf(arena, "layer %.12s", layer->digest.hex);
        vec_push(arena, &blobs, (struct blob){layer->digest, layer->size, name, layer->file});
    }
    vec_push(arena, &blobs, blob_of_bytes("the config", image->config));
    return blobs;
}
