#include "image/base.h"

#include "base/path.h"
#include "base/text.h"
#include "fetch/reference.h"
#include "image/pull.h"

#include <string.h>

#define PIN "@sha256:"
#define GLIBC_BANNER "release version "

bool base_is_image(const char *base)
{
    return text_starts_with(base, REFERENCE_SCHEME) || text_starts_with(base, "oci:");
}

static const char *without_pin(struct arena *arena, const char *name)
{
    const char *pin = strstr(name, PIN);
    return pin ? arena_copy(arena, name, (size_t)(pin - name)) : name;
}

static bool open_layout(struct context *ctx, struct fetcher *fetcher, const struct recipe *recipe,
                        const char *name, struct image *out, struct error *err)
{
    const char *layout = path_join(ctx->arena, recipe->folder, without_pin(ctx->arena, name)),
               *pin = strstr(name, PIN);
    struct sha256 digest;
    if (!pin)
        return image_read_layout(ctx, layout, recipe->arch, out, err);
    if (!sha256_parse(text_after(pin, PIN), &digest))
        return error_set(err, ERROR_RECIPE, "`" PIN "` must be followed by 64 hex digits");
    return image_pull_layout(ctx, fetcher, image_layout_folder(ctx->arena, layout), &digest, recipe->arch,
                             out, err);
}

bool base_open(struct context *ctx, struct fetcher *fetcher, const struct recipe *recipe, const char *name,
               struct image *out, struct error *err)
{
    const char *layout = text_after(name, "oci:");
    if (layout ? open_layout(ctx, fetcher, recipe, layout, out, err)
               : image_pull(ctx, fetcher, name, recipe->arch, out, err))
        return text_equal(out->arch, recipe->arch) ||
               error_set(err, ERROR_RECIPE, "the base `%s` is for %s, and the recipe's `arch` is %s",
                         recipe->base, out->arch, recipe->arch);
    if (err->kind == ERROR_NOT_FOUND && !ctx->offline && !text_equal(name, recipe->base))
        error_record_hint(err,
                          "the base that was locked is gone; build from a bundle, or pin today's with "
                          "`cudabox lock %s --update base`",
                          recipe->path);
    return error_context(err, "opening the base");
}

const char *base_multiarch(const char *arch)
{
    return text_equal(arch, "arm64") ? "aarch64-linux-gnu" : "x86_64-linux-gnu";
}

const struct node *base_libc(const struct tree *tree, const char *arch)
{
    struct arena *arena = tree->arena;
    const char *const folders[] = {path_join(arena, "lib", base_multiarch(arch)),
                                   path_join(arena, "usr/lib", base_multiarch(arch)), "lib64", "usr/lib64",
                                   "usr/lib"};
    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        const struct node *libc = tree_find(tree, path_join(arena, folders[i], "libc.so.6"));
        if (libc)
            return libc;
    }
    return nullptr;
}

/* From its banner: a release that adds no symbol defines no symbol version either. */
static bool read_glibc(struct context *ctx, const struct image *image, const char **version,
                       struct error *err)
{
    struct tree *tree;
    if (!image_tree(ctx, image, &tree, err))
        return false;
    const struct node *libc = base_libc(tree, image->arch);
    struct bytes content = text_bytes("");
    if (libc && !tree_read_file(tree, libc->path, &content, err))
        return false;
    const char *banner = memmem(content.data, content.len, GLIBC_BANNER "2.", strlen(GLIBC_BANNER "2."));
    const char *minor = banner ? banner + strlen(GLIBC_BANNER "2.") : "";
    int digits = (int)strspn(minor, "0123456789");
    *version = arena_printf(ctx->arena, "2.%.*s", digits, minor);
    if (digits)
        return true;
    error_set(err, ERROR_RECIPE, "the base has no glibc, which CUDA needs");
    return error_hint(err,
                      "choose an image of Debian, Ubuntu, Red Hat or the like; Alpine has another C library");
}

bool base_pin(struct context *ctx, struct fetcher *fetcher, const struct recipe *recipe, const char *earlier,
              struct base_pin *out, struct error *err)
{
    bool stays = earlier && text_equal(without_pin(ctx->arena, earlier), recipe->base);
    struct image image;
    if (!base_open(ctx, fetcher, recipe, stays ? earlier : recipe->base, &image, err))
        return false;
    out->name =
        arena_printf(ctx->arena, "%s" PIN "%s", without_pin(ctx->arena, recipe->base), image.digest.hex);
    return read_glibc(ctx, &image, &out->glibc, err);
}
