#include "inspect/contents.h"

#include "base/file.h"
#include "base/limits.h"

#include <string.h>

bool contents_of_image(struct context *ctx, const struct image *image, struct contents *out,
                       struct error *err)
{
    *out = (struct contents){.image = image};
    if (!image_tree(ctx, image, &out->tree, err))
        return false;
    if (!tree_find(out->tree, IMAGE_LOCK))
        return true;
    struct bytes text;
    struct lock *lock = arena_make(ctx->arena, struct lock);
    out->lock = lock;
    return tree_read_file(out->tree, IMAGE_LOCK, &text, err) &&
           lock_parse(ctx->arena, "/" IMAGE_LOCK, text, lock, err) &&
           tree_read_file(out->tree, IMAGE_RECIPE, &out->recipe, err);
}

bool contents_of_lock(struct arena *arena, const char *path, struct contents *out, struct error *err)
{
    struct lock *lock = arena_make(arena, struct lock);
    *out = (struct contents){.lock = lock};
    const char *recipe = arena_printf(arena, "%.*s.json", (int)(strlen(path) - strlen(LOCK_SUFFIX)), path);
    return lock_load(arena, path, lock, err) &&
           (!file_exists(recipe) || file_read(arena, recipe, LIMIT_RECIPE_SIZE, &out->recipe, err));
}

bool contents_require_lock(const struct contents *contents, const char *purpose, struct error *err)
{
    return contents->lock ||
           error_set(err, ERROR_USAGE,
                     "%s needs the image's lock, but it has no `/" IMAGE_LOCK "`: cudabox did not build it",
                     purpose);
}
