#include "image/image.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The first line is a config. The rest is a manifest, into which the config's digest is put. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    const uint8_t *line_end = size ? memchr(data, '\n', size) : nullptr;
    if (!line_end)
        return 0;
    struct bytes config = {data, (size_t)(line_end - data)};
    json_t *manifest;
    if (!json_parse(arena, (struct bytes){line_end, size - config.len}, "manifest", &manifest, &err))
        return 0;
    image_pick_platform(manifest, "amd64");
    struct sha256 id = sha256_of(config);
    json_object_set_new(manifest, "config", image_descriptor("config", &id, config.len));
    const char *text = json_compact(arena, manifest);
    struct image image;
    if (image_parse(arena, (struct bytes){(const uint8_t *)text, strlen(text)}, config, &image, &err))
        image_seal(arena, &image);
    return 0;
}
