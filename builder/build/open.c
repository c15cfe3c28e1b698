#include "build/open.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "build/build.h"
#include "fetch/reference.h"
#include "image/pull.h"

static const char *reported(struct arena *arena, const char *folder, const char *key)
{
    scoped_error struct error none = {};
    json_t *report;
    return json_read_file(arena, path_join(arena, folder, "report.json"), &report, &none)
               ? json_text(report, key)
               : nullptr;
}

static void attach_folder(struct arena *arena, const char *folder, struct image *image)
{
    const char *id = reported(arena, folder, "image_id");
    if (id && text_equal(text_after(id, "sha256:"), image->id.hex))
        image->folder = folder;
}

static bool open_recipe(struct context *ctx, const char *path, struct image *out, struct error *err)
{
    struct build *build = arena_make(ctx->arena, struct build);
    if (!build_image(ctx, path, &(struct build_options){}, build, err))
        return false;
    *out = build->image;
    attach_folder(ctx->arena, build->output.folder, out);
    return true;
}

static bool open_folder(struct context *ctx, const char *folder, struct image *out, struct error *err)
{
    const char *layout = path_join(ctx->arena, folder, "oci");
    if (file_exists(path_join(ctx->arena, folder, "oci-layout")))
        return image_read_layout(ctx, folder, HOST_ARCH, out, err);
    if (!file_exists(layout)) {
        error_set(err, ERROR_USAGE, "the folder `%s` has no OCI layout", folder);
        return error_hint(err, "name the recipe instead, or build it with `oci` among the formats");
    }
    if (!image_read_layout(ctx, layout, HOST_ARCH, out, err))
        return false;
    const char *name = reported(ctx->arena, folder, "name");
    out->name = name ? path_name(name) : out->name;
    attach_folder(ctx->arena, folder, out);
    return true;
}

static bool is_packed_image(const char *path)
{
    static const char *const names[] = {"*.sif", "*.sqsh", "image.tar", "rootfs.tar*", nullptr};
    return text_matches_any(path_name(path), names);
}

bool open_image(struct context *ctx, const char *argument, struct image *out, struct error *err)
{
    const char *layout = text_after(argument, "oci:");
    if (layout)
        return image_read_layout(ctx, layout, HOST_ARCH, out, err);
    if (text_starts_with(argument, REFERENCE_SCHEME))
        return image_pull(ctx, fetch_open(ctx, nullptr), argument, HOST_ARCH, out, err);
    if (file_exists(path_join(ctx->arena, argument, ".")))
        return open_folder(ctx, argument, out, err);
    if (!file_exists(argument))
        error_set(err, ERROR_USAGE, "there is no file or folder `%s`", argument);
    else if (is_packed_image(argument))
        error_set(err, ERROR_USAGE, "`%s` is packed for an engine, and cudabox does not read it back",
                  argument);
    else
        return open_recipe(ctx, argument, out, err);
    return error_hint(err, "name a recipe, an output folder, oci:DIR or docker://REF");
}

bool open_contents(struct context *ctx, const char *argument, struct contents *out, struct error *err)
{
    if (text_ends_with(argument, LOCK_SUFFIX))
        return contents_of_lock(ctx->arena, argument, out, err);
    struct image *image = arena_make(ctx->arena, struct image);
    return open_image(ctx, argument, image, err) && contents_of_image(ctx, image, out, err);
}
