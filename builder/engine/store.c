#include "engine/store.h"

#include "base/path.h"
#include "base/process.h"

bool store_load(struct context *ctx, const char *program, const struct image *image, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    const char *id = arena_printf(arena, "sha256:%s", image->id.hex), *scratch;
    if (process_run(arena, &(struct process){(const char *[]){program, "image", "inspect", id, NULL}}, NULL,
                    err))
        return true;
    error_clear(err);
    ui_step(ctx->ui, "Loading", "%s into %s", image->name, program);
    /* podman names the image after the path, so that is short and in lower case. */
    return cache_scratch(ctx->cache, arena, &scratch, err) &&
           image_write_layout(ctx, image, path_join(arena, scratch, "cudabox"), err) &&
           process_run(arena,
                       &(struct process){(const char *[]){program, "pull", "--quiet", "oci:cudabox", NULL},
                                         .folder = scratch},
                       NULL, err);
}
