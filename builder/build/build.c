#include "build/build.h"

#include "assemble/assemble.h"
#include "base/file.h"
#include "base/path.h"
#include "recipe/target.h"
#include "resolve/resolve.h"

#define OUTPUT_ROOT "out"

bool build_image(struct context *ctx, const char *recipe_path, const struct build_options *options,
                 struct build *out, struct error *err)
{
    struct arena *arena = ctx->arena;
    *out = (struct build){.output = options->output};
    if (!recipe_load(arena, recipe_path, &out->recipe, err))
        return false;
    if (!out->output.folder)
        out->output.folder = path_join(arena, OUTPUT_ROOT, out->recipe.name);

    struct assemble_order order = {&out->recipe, &out->lock, fetch_open(ctx, &out->recipe),
                                   out->output.codec};
    strv_add(arena, &order.excluded, file_absolute(arena, out->output.folder),
             file_absolute(arena, OUTPUT_ROOT));
    if (!secrets_load(arena, &options->secrets, &order.secrets, err) ||
        !output_check(arena, &out->output, err) ||
        !resolve_lock(ctx, order.fetcher, &out->recipe, &(struct resolve_options){.locked = options->locked},
                      &out->lock, err))
        return false;
    out->notes = target_notes(catalog_load(arena), &out->lock.target);
    return assemble_image(ctx, &order, &out->image, &out->notes, err) ||
           error_context(err, "building `%s`", recipe_path);
}
