#include "develop/subset.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "build/build.h"
#include "build/open.h"
#include "piece/draft.h"
#include "piece/writer.h"

static const char *const covered[] = {IMAGE_CONDA, "usr/local", "usr/share/licenses"};

bool subset_covers(const char *path)
{
    for (size_t i = 0; i < ARRAY_LEN(covered); i++)
        if (path_is_within(path, covered[i]))
            return true;
    return false;
}

static bool needs_image(const struct recipe *recipe, const struct lock *lock)
{
    map_each(file, &recipe->files)
        if (subset_covers(file->key) ||
            text_matches_any(file->key, (const char *[]){"", "opt", "usr", nullptr}))
            return true;
    vec_each(package, &lock->packages)
        if (package->kind == PACKAGE_PYTHON_SOURCE)
            return true;
    return recipe->run.len > 0;
}

static bool identify_recipe(struct context *ctx, const char *path, struct subset *out, struct error *err)
{
    struct arena *arena = ctx->arena;
    struct build *build = arena_make(arena, struct build);
    if (!build_load(ctx, path, &(struct build_options){}, build, err))
        return false;
    const struct recipe *recipe = &build->recipe;
    const struct lock *lock = &build->lock;
    if (needs_image(recipe, lock))
        return true;
    out->order = (struct assemble_order){recipe, lock, build->order.fetcher, CODEC_LOOSE};
    out->image = (struct image){.name = recipe->name, .arch = lock->target.arch};
    out->key =
        piece_key(CODEC_LOOSE, "%s%s", json_compact(arena, json_keep(arena, json_from_map(&recipe->env))),
                  lock_format(arena, lock));
    return true;
}

bool subset_identify(struct context *ctx, const char *target, struct subset *out, struct error *err)
{
    *out = (struct subset){};
    bool is_recipe = file_exists(target) && !file_exists(path_join(ctx->arena, target, "."));
    if (is_recipe && !identify_recipe(ctx, target, out, err))
        return false;
    if (!out->order.recipe) {
        if (!open_image(ctx, target, &out->image, err))
            return false;
        out->key = piece_key(CODEC_LOOSE, "%s", out->image.id.hex);
    }
    return text_equal(out->image.arch, HOST_ARCH) ||
           error_set(err, ERROR_HOST, "`%s` is for %s, and this machine is " HOST_ARCH, target,
                     out->image.arch);
}

/* The covered part of one of an image's layers. */
struct excerpt {
    struct context *ctx;
    struct placement placement; /* with no node for what is left out */
    struct piece_writer *writer;
    struct sha256 key;
    const struct piece *piece;
};

static bool copy_entry(void *state, const struct tar_entry *entry, struct reader *data, struct error *err)
{
    const struct excerpt *excerpt = state;
    return piece_add(excerpt->writer, entry, data, err);
}

static bool copy_excerpt(struct piece_writer *writer, void *state, struct error *err)
{
    struct excerpt *excerpt = state;
    excerpt->writer = writer;
    return placement_read(&excerpt->placement, copy_entry, excerpt, err);
}

static bool make_excerpt(void *argument, struct error *err)
{
    struct excerpt *excerpt = argument;
    const struct piece_order order = {excerpt->key, excerpt->placement.piece->name, CODEC_LOOSE,
                                      .produce = copy_excerpt, .state = excerpt};
    return piece_make(excerpt->ctx, &order, &excerpt->piece, err);
}

static void start_excerpt(struct context *ctx, const struct placement *whole, struct excerpt *out)
{
    const struct piece *piece = whole->piece;
    *out = (struct excerpt){ctx, {piece, arena_array(ctx->arena, struct node *, piece->entries.len)}};
    scoped_buf struct buf files = {};
    for (size_t i = 0; i < piece->entries.len; i++) {
        if (placement_has(whole, i) && node_is(whole->nodes[i], TAR_FILE) &&
            subset_covers(whole->nodes[i]->path)) {
            out->placement.nodes[i] = whole->nodes[i];
            buf_printf(&files, "%zu %s\n", i, whole->nodes[i]->path);
        }
    }
    out->key = piece_key(CODEC_LOOSE, "excerpt %s %s", piece->diff_id.hex, sha256_of(buf_bytes(&files)).hex);
    if (files.len)
        pool_submit(ctx->pool, piece->unpacked_size, make_excerpt, out);
}

/* An absolute link would lead to the host's own folders. */
static const char *link_text(struct arena *arena, const struct tree *tree, const struct node *link)
{
    const char *text = node_file(link)->header.link;
    const struct node *target = tree_find(tree, link->path);
    return *text == '/' && target && subset_covers(target->path)
               ? path_relative(arena, link->path, target->path)
               : text;
}

static bool add_folders_and_links(struct context *ctx, const struct tree *whole, struct tree *tree,
                                  struct error *err)
{
    struct draft draft = {.arena = ctx->arena};
    struct nodes nodes = tree_descendants(ctx->arena, whole->root);
    vec_each(node, &nodes) {
        if (node_is(*node, TAR_DIRECTORY) && subset_covers((*node)->path))
            draft_folder(&draft, (*node)->path, 0755);
        if (node_is(*node, TAR_SYMLINK) && subset_covers((*node)->path))
            draft_symlink(&draft, (*node)->path, link_text(ctx->arena, whole, *node));
    }
    const struct piece *piece;
    return draft_to_piece(ctx, &draft, "folders and links", CODEC_LOOSE, &piece, err) &&
           tree_add(tree, piece, err);
}

bool subset_gather(struct context *ctx, struct subset *subset, struct error *err)
{
    if (subset->order.recipe)
        return assemble_packages(ctx, &subset->order, &subset->image, &subset->tree, err);
    struct tree *whole;
    if (!image_tree(ctx, &subset->image, &whole, err))
        return false;
    size_t count = whole->placements.len;
    struct excerpt *excerpts = arena_array(ctx->arena, struct excerpt, count);
    for (size_t i = 0; i < count; i++)
        start_excerpt(ctx, &whole->placements.items[i], &excerpts[i]);
    if (!pool_wait(ctx->pool, err))
        return false;
    subset->tree = tree_new(ctx->arena);
    for (size_t i = 0; i < count; i++)
        if (excerpts[i].piece && !tree_add(subset->tree, excerpts[i].piece, err))
            return false;
    return add_folders_and_links(ctx, whole, subset->tree, err);
}
