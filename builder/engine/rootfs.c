#include "engine/rootfs.h"

#include "base/file.h"
#include "base/path.h"
#include "piece/unpack.h"

#include <unistd.h>

static const struct unpack_options linked = {.shared = true};

bool rootfs_shared(struct context *ctx, const struct image *image, const char **folder, struct error *err)
{
    *folder = cache_path(ctx->cache, "roots", image->id.hex);
    if (!cache_hold(ctx->cache, err))
        return false;
    if (cache_touch(*folder))
        return true;
    struct tree *tree;
    ui_step(ctx->ui, "Unpacking", "%s", image->name);
    return image_tree(ctx, image, &tree, err) && unpack_tree_to_cache(ctx, tree, &linked, *folder, err);
}

bool rootfs_private(struct context *ctx, const struct image *image, const char **folder, struct error *err)
{
    struct tree *tree;
    return cache_hold(ctx->cache, err) && image_tree(ctx, image, &tree, err) &&
           cache_scratch(ctx->cache, ctx->arena, folder, err) &&
           unpack_tree(ctx, tree, &linked, *folder, err);
}

const char *rootfs_shipped(struct arena *arena, const struct image *image, const char *name)
{
    const char *file = image->folder ? file_absolute(arena, path_join(arena, image->folder, name)) : nullptr;
    return file && file_exists(file) && access("/dev/fuse", R_OK | W_OK) == 0 ? file : nullptr;
}

const char *rootfs_find(struct arena *arena, const char *folder, const char *path)
{
    const char *root = file_real_path(arena, folder);
    const char *found = file_real_path(arena, arena_printf(arena, "%s/%s", folder, path));
    return root && found && path_is_within(found, root) ? found : nullptr;
}
