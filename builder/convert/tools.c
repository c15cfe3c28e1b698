#include "convert/tools.h"

#include "base/text.h"
#include "convert/convert.h"
#include "format/matchspec.h"
#include "image/image.h"
#include "piece/unpack.h"

struct packages tools_closure(struct arena *arena, const struct packages *packages, const struct strv *roots)
{
    struct packages closure = {};
    struct strv names = {};
    strv_add_array(arena, &names, roots->items);
    for (size_t i = 0; i < names.len; i++) {
        const struct package *package =
            lock_find(&(struct lock){.packages = *packages}, PACKAGE_CONDA, names.items[i]);
        if (!package)
            continue;
        vec_push(arena, &closure, *package);
        struct strv depends = json_strings(arena, package->details, "depends");
        vec_each(spec, &depends)
            strv_add_unique(arena, &names, matchspec_name(arena, *spec));
    }
    return closure;
}

bool tools_install(struct context *ctx, struct fetcher *fetcher, const struct lock *lock,
                   const struct packages *packages, enum codec codec, const char **prefix, struct error *err)
{
    struct pieces pieces;
    if (!convert_packages(ctx, fetcher, lock, packages, codec, &pieces, err))
        return false;
    scoped_buf struct buf keys = {};
    vec_each(piece, &pieces)
        buf_add_text(&keys, (*piece)->key.hex);
    *prefix = cache_path(ctx->cache, "tools", sha256_of(buf_bytes(&keys)).hex);
    if (cache_touch(*prefix))
        return true;

    struct tree *tree = tree_new(ctx->arena);
    vec_each(piece, &pieces)
        if (!tree_add(tree, *piece, err))
            return false;
    return unpack_tree_to_cache(ctx, tree, &(struct unpack_options){.from = IMAGE_CONDA}, *prefix, err);
}
