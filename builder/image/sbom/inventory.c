#include "image/sbom/inventory.h"

#include "base/path.h"
#include "base/text.h"
#include "format/control.h"
#include "format/requirements.h"

#include <string.h>

#define DPKG_STATUS "var/lib/dpkg/status"
#define OS_RELEASE "etc/os-release"

struct taking {
    struct arena *arena;
    const struct tree *tree;
    struct inventory *inventory;
    struct map listed;
};

static bool is_plain(const char *text)
{
    for (const char *c = text; c && *c; c++)
        if (*c < ' ' || *c > '~')
            return false;
    return text && *text;
}

static void add(struct taking *self, struct package package)
{
    const char *key = arena_printf(self->arena, "%d %s %s", package.kind, package.name, package.version);
    if (map_get(&self->listed, key))
        return;
    map_put(self->arena, &self->listed, key, key);
    vec_push(self->arena, &self->inventory->packages, package);
}

static void add_found(struct taking *self, enum package_kind kind, const char *name, const char *version,
                      json_t *details)
{
    json_keep(self->arena, details);
    if (is_plain(name) && is_plain(version))
        add(self, (struct package){kind, .name = name, .version = version, .build = "", .path = "",
                                   .details = details});
}

static bool read_if_present(const struct taking *self, const char *path, struct bytes *out, struct error *err)
{
    const struct node *node = tree_find(self->tree, path);
    *out = text_bytes("");
    return !node || node_is(node, TAR_DIRECTORY) || tree_read_file(self->tree, path, out, err);
}

static void add_debs(struct taking *self, struct bytes status)
{
    struct arena *arena = self->arena;
    for (struct control_field field; status.len;) {
        if (text_ends_with(control_get(arena, status, "Status") ?: "", " installed"))
            add_found(self, PACKAGE_DEB, control_get(arena, status, "Package"),
                      control_get(arena, status, "Version"),
                      json_pack("{s:s*, s:s*}", "architecture", control_get(arena, status, "Architecture"),
                                "upstream", control_get(arena, status, "Source")));
        while (control_next(&status, &field))
            continue;
    }
}

/* A folder NAME-VERSION.dist-info says all that is needed. */
static void add_python_projects(struct taking *self)
{
    struct nodes nodes = tree_descendants(self->arena, self->tree->root);
    vec_each(node, &nodes) {
        const char *folder = path_name((*node)->path);
        if (!text_ends_with(folder, ".dist-info") || !text_ends_with((*node)->parent->path, "-packages"))
            continue;
        const char *stem = arena_copy(self->arena, folder, strlen(folder) - strlen(".dist-info"));
        struct strv parts = strv_split(self->arena, stem, "-");
        if (parts.len == 2)
            add_found(self, PACKAGE_WHEEL, requirement_name(self->arena, parts.items[0]), parts.items[1],
                      json_object());
    }
}

static const char *release_field(struct arena *arena, struct bytes text, const char *prefix)
{
    struct strv lines = strv_split(arena, (const char *)text.data, "\n");
    vec_each(line, &lines) {
        struct strv value = strv_split(arena, text_after(*line, prefix), "\"'");
        if (value.len && is_plain(value.items[0]))
            return value.items[0];
    }
    return nullptr;
}

bool inventory_take(struct context *ctx, const struct image *image, struct inventory *out, struct error *err)
{
    struct tree *tree;
    if (!image_tree(ctx, image, &tree, err))
        return false;
    if (!tree_find(tree, IMAGE_LOCK))
        return error_set(err, ERROR_USAGE, "the image has no `/" IMAGE_LOCK "`: cudabox did not build it");

    struct taking self = {ctx->arena, tree, out};
    struct lock lock;
    struct bytes text, status, release;
    if (!tree_read_file(tree, IMAGE_LOCK, &text, err) ||
        !lock_parse(ctx->arena, "/" IMAGE_LOCK, text, &lock, err) ||
        !read_if_present(&self, DPKG_STATUS, &status, err) ||
        !read_if_present(&self, OS_RELEASE, &release, err))
        return false;
    *out = (struct inventory){lock.target, release_field(ctx->arena, release, "ID="),
                              release_field(ctx->arena, release, "VERSION_ID=")};
    vec_each(locked, &lock.packages) {
        struct package package = *locked;
        package.kind = package.kind == PACKAGE_PYTHON_SOURCE ? PACKAGE_WHEEL : package.kind;
        add(&self, package);
    }
    add_debs(&self, status);
    add_python_projects(&self);
    return true;
}
