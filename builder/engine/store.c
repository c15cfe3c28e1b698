#include "engine/store.h"

#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "image/docker.h"

#include <string.h>

#define LAYOUT "cudabox-layout"

/* Null if it is not there. */
static const char *find(struct arena *arena, const char *program, const struct image *image)
{
    const struct sha256 *const names[] = {&image->id, &image->digest};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        scoped_error struct error absent = {};
        const char *id = arena_printf(arena, "sha256:%s", names[i]->hex);
        if (process_run(arena, &(struct process){(const char *[]){program, "image", "inspect", id, nullptr}},
                        nullptr, &absent))
            return id;
    }
    return nullptr;
}

/* A layout of links saves podman the two copies that it makes of an archive. It names the image after the
 * path, so that is short and in lower case, and the name is taken off again. */
static bool load_into_podman(struct context *ctx, const struct image *image, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    const char *source = "oci:" LAYOUT, *name = "localhost/" LAYOUT, *scratch;
    const char *const pull[] = {"podman", "pull", "--quiet", source, nullptr};
    const char *const untag[] = {"podman", "untag", image->id.hex, name, nullptr};
    return cache_scratch(ctx->cache, arena, &scratch, err) &&
           image_write_layout(ctx, image, path_join(arena, scratch, LAYOUT), err) &&
           process_run(arena, &(struct process){pull, .folder = scratch}, nullptr, err) &&
           (process_run(arena, &(struct process){untag}, nullptr, err) || error_catch(err, ERROR_HOST));
}

static bool feed_archive(void *image, struct writer *input, struct error *err)
{
    return docker_archive_stream(image, nullptr, input, err);
}

static bool load_into_docker(struct context *ctx, const struct image *image, struct error *err)
{
    const char *const load[] = {"docker", "load", "--quiet", nullptr};
    struct process_result result;
    if (!process_feed(ctx->arena, &(struct process){load}, feed_archive, (void *)image, &result, err))
        return false;
    if (result.status == 0)
        return true;
    error_set(err, ERROR_HOST, "`docker load` failed: %s", result.errors);
    return strstr(result.errors, "invalid tar header") &&
           error_hint(err, "Docker reads zstd from version 23; for an older one, build with --compress gzip");
}

bool store_load(struct context *ctx, const char *program, const struct image *image, struct stored *out,
                struct error *err)
{
    *out = (struct stored){find(ctx->arena, program, image)};
    if (out->id)
        return true;
    ui_step(ctx->ui, "Loading", "%s into %s", image->name, program);
    if (!(text_equal(program, "podman") ? load_into_podman : load_into_docker)(ctx, image, err))
        return false;
    *out = (struct stored){find(ctx->arena, program, image), .is_new = true};
    return out->id || error_set(err, ERROR_HOST, "%s took the image, but does not list it", program);
}
