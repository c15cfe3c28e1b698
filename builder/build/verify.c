#include "build/verify.h"

#include "base/path.h"
#include "base/text.h"
#include "build/build.h"
#include "inspect/contents.h"
#include "recipe/local.h"

static bool hash_layer(void *argument, struct error *err)
{
    const struct layer *layer = argument;
    struct sha256 actual;
    return sha256_of_file(layer->file, &actual, err) &&
           (sha256_equal(&actual, &layer->digest) ||
            error_set(err, ERROR_INTEGRITY, "the layer `%s` does not have its digest", layer->file));
}

static bool open_undamaged(struct context *ctx, const struct image *image, struct contents *out,
                           struct error *err)
{
    vec_each(layer, &image->layers)
        pool_submit(ctx->pool, layer->size, hash_layer, layer);
    if (pool_wait(ctx->pool, err) && contents_of_image(ctx, image, out, err))
        return contents_require_lock(out, "`verify`", err);
    if (err->kind != ERROR_INTEGRITY)
        return false;
    err->kind = ERROR_CHECK;
    return error_hint(err, "the image is damaged: build or copy it again");
}

/* The image may be anyone's, so only the user says which of this host's files a rebuild reads. */
static bool load_inputs(struct context *ctx, const struct contents *contents, const char *inputs,
                        struct build *build, struct error *err)
{
    struct arena *arena = ctx->arena;
    if (!recipe_parse(arena, "recipe.json", contents->recipe, &build->recipe, err))
        return false;
    build->lock = *contents->lock;
    if (!inputs)
        return recipe_use_copies(arena, &build->recipe, arena_make(arena, struct map), err);

    struct build *given = arena_make(arena, struct build);
    if (!build_load(ctx, inputs, &(struct build_options){.locked = true}, given, err))
        return false;
    if (!json_equal(given->recipe.document, build->recipe.document)) {
        error_set(err, ERROR_USAGE, "`%s` has another recipe than the image", inputs);
        return error_hint(err, "`cudabox diff` shows how they differ");
    }
    build->recipe = given->recipe;
    return true;
}

static bool rebuild(struct context *ctx, struct context *afresh, const struct verify_options *options,
                    const struct image *image, struct build *build, struct error *err)
{
    enum codec codec =
        image->layers.items[image->layers.len - 1].codec == CODEC_GZIP ? CODEC_GZIP : CODEC_ZSTD;
    struct build_options how = {{image->folder, .codec = codec}, .secrets = options->secrets};
    if (!cache_afresh(ctx->cache, &afresh->cache, err) || !build_prepare(afresh, &how, build, err))
        return false;
    return build_assemble(afresh, build, err) || error_context(err, "building the image again");
}

/* By the rebuilt image, since the other could call any layer cudabox's. */
static bool is_own_file(const struct image *rebuilt, const struct tree *tree, const char *path)
{
    const struct node *node = tree_find_link(tree, path);
    vec_each(layer, &rebuilt->layers)
        if (node && node->piece && sha256_equal(&layer->digest, &node->piece->digest))
            return text_starts_with(layer->comment ? layer->comment : "", IMAGE_OWN_LAYER) ||
                   text_equal(layer->comment, "/" IMAGE_CUDA);
    return path_is_within(path, "/usr/share/cudabox");
}

static const char *find_other_release(const struct image *image)
{
    const char *release = nullptr;
    vec_each(layer, &image->layers)
        if (layer->comment && text_starts_with(layer->comment, IMAGE_OWN_LAYER))
            release = text_after(layer->comment, IMAGE_OWN_LAYER);
    return text_equal(release, CUDABOX_VERSION) ? nullptr : release;
}

bool verify_image(struct context *ctx, const struct image *image, const struct verify_options *options,
                  struct verdict *out, struct error *err)
{
    struct arena *arena = ctx->arena;
    struct context *afresh = arena_make(arena, struct context);
    *afresh = *ctx;
    struct build *build = arena_make(arena, struct build);
    struct contents contents;
    if (!open_undamaged(ctx, image, &contents, err) ||
        !load_inputs(ctx, &contents, options->inputs, build, err) ||
        !rebuild(ctx, afresh, options, image, build, err))
        return false;
    *out = (struct verdict){build->image.id};
    if (sha256_equal(&build->image.id, &image->id))
        return true;

    struct tree *tree;
    struct differences all;
    if (!image_tree(afresh, &build->image, &tree, err) || !compare_files(ctx, tree, contents.tree, &all, err))
        return false;
    out->other_release = find_other_release(image);
    out->own = compare_settings(arena, &build->image, image);
    vec_each(difference, &all) {
        struct differences *list =
            is_own_file(&build->image, tree, difference->name) ? &out->own : &out->files;
        vec_push(arena, list, *difference);
    }
    return true;
}
