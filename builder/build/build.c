#include "build/build.h"

#include "assemble/sources.h"
#include "base/file.h"
#include "base/pack.h"
#include "base/path.h"
#include "base/text.h"
#include "bundle/bundle.h"
#include "recipe/local.h"
#include "recipe/target.h"
#include "resolve/resolve.h"

#define OUTPUT_ROOT "out"

/* `push` and `run` take no --secret and find the steps cached, so the cache also remembers which files were
 * lent to this recipe. Else they would sweep in what `build` left out. */
static bool exclude_secrets(struct context *ctx, struct assemble_order *order, struct error *err)
{
    const char *path = order->recipe->path;
    struct sha256 key = sha256_of(text_bytes(file_real_path(ctx->arena, path) ?: path));
    struct strv files = {};
    struct unpack earlier = {};
    if (cache_get(ctx->cache, "secrets", &key, &earlier.rest))
        while (earlier.rest.len && !earlier.broken)
            strv_add(ctx->arena, &files, unpack_text(&earlier));
    vec_each(secret, &order->secrets)
        strv_add_unique(ctx->arena, &files, secret->file);
    strv_add_array(ctx->arena, &order->excluded, files.items);

    scoped_buf struct buf record = {};
    vec_each(file, &files)
        pack_text(&record, *file);
    return !order->secrets.len ||
           (cache_hold(ctx->cache, err) && cache_put(ctx->cache, "secrets", &key, buf_bytes(&record), err));
}

bool build_prepare(struct context *ctx, const struct build_options *options, struct build *build,
                   struct error *err)
{
    struct arena *arena = ctx->arena;
    build->output = options->output;
    if (!build->output.folder)
        build->output.folder = path_join(arena, OUTPUT_ROOT, build->recipe.name);
    struct assemble_order *order = &build->order;
    *order = (struct assemble_order){&build->recipe, &build->lock, fetch_open(ctx, &build->recipe),
                                     build->output.codec};
    strv_add(arena, &order->excluded, file_absolute(arena, build->output.folder));
    return secrets_load(arena, &options->secrets, &order->secrets, err) && exclude_secrets(ctx, order, err) &&
           (!build->output.formats.len || output_check(arena, &build->output, err));
}

/* A wheel or runfile that the user has replaced is refused, also where the old one's piece is still cached.
 */
static bool check_local_files(struct arena *arena, const struct build *build, struct error *err)
{
    struct fetcher *fetcher = build->order.fetcher;
    VEC(struct download) files = {};
    vec_each(package, &build->lock.packages) {
        struct mirror place;
        if (*package->path || package_is_folder(package))
            continue;
        if (!mirror_find_chosen(fetch_mirrors(fetcher), package->source, &place, err))
            return false;
        if (place.is_local && file_exists(place.address))
            vec_push(arena, &files, download_of_package(package, nullptr));
    }
    return !files.len || fetch_all(fetcher, files.items, files.len, nullptr, err);
}

bool build_load(struct context *ctx, const char *path, const struct build_options *options, struct build *out,
                struct error *err)
{
    *out = (struct build){};
    if (bundle_is(path))
        return bundle_open(ctx, path, &out->recipe, &out->lock, err) && build_prepare(ctx, options, out, err);
    return recipe_load(ctx->arena, path, &out->recipe, err) && build_prepare(ctx, options, out, err) &&
           resolve_lock(ctx, out->order.fetcher, &out->recipe,
                        &(struct resolve_options){.locked = options->locked,
                                                  .reader = sources_reader(ctx, &out->order)},
                        &out->lock, err) &&
           check_local_files(ctx->arena, out, err);
}

bool build_assemble(struct context *ctx, struct build *build, struct error *err)
{
    build->notes = target_notes(catalog_load(ctx->arena), &build->lock.target);
    return assemble_image(ctx, &build->order, &build->image, &build->notes, err);
}

bool build_image(struct context *ctx, const char *path, const struct build_options *options,
                 struct build *out, struct error *err)
{
    return build_load(ctx, path, options, out, err) &&
           (build_assemble(ctx, out, err) || error_context(err, "building `%s`", path));
}
