#include "bundle/bundle.h"

#include "assemble/stack.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/url.h"
#include "convert/files.h"
#include "image/base.h"
#include "recipe/licence.h"
#include "recipe/local.h"

#include <errno.h>

struct member {
    const char *path;
    struct sha256 sha256;
    uint64_t size;
    const char *file; /* Null for one that is in memory */
    struct bytes content;
};

struct packing {
    struct context *ctx;
    const struct bundle_order *order;
    json_t *manifest;
    VEC(struct member) members;
};

static void add_text(struct packing *self, const char *path, const char *text)
{
    struct bytes content = text_bytes(text);
    vec_push(self->ctx->arena, &self->members,
             (struct member){path, sha256_of(content), content.len, .content = content});
}

/* They are taken just as a build takes them, so the bundle holds no more than the image would. */
static bool add_local_sources(struct packing *self, struct error *err)
{
    struct arena *arena = self->ctx->arena;
    struct strv sources = recipe_local_sources(arena, self->order->recipe, self->order->lock);
    if (!sources.len)
        return true;
    struct recipe numbered = *self->order->recipe;
    numbered.files = (struct map){};
    vec_each(source, &sources) {
        const char *host_path;
        if (!recipe_local_path(arena, self->order->recipe, *source, &host_path, err))
            return false;
        map_put(arena, &numbered.files, arena_printf(arena, "%td", source - sources.items), host_path);
    }
    struct pieces pieces = {};
    struct stack stack = stack_new(self->ctx, CODEC_ZSTD);
    struct image image = {};
    if (!files_convert(self->ctx, &numbered,
                       &(struct files_selection){.excluded_host_paths = self->order->excluded}, CODEC_ZSTD,
                       &pieces, err) ||
        !stack_add(&stack, &pieces, err) || !stack_seal(&stack, "local files", err) ||
        !stack_finish(&stack, &image, err))
        return false;
    const struct layer *layer = &image.layers.items[0];
    vec_push(arena, &self->members,
             (struct member){"local.tar.zst", layer->digest, layer->size, layer->file});
    json_object_set_new(
        self->manifest, "local",
        json_pack("{s:s, s:o}", "diff_id", layer->diff_id.hex, "sources", json_from_strv(&sources)));
    return true;
}

static bool add_packages(struct packing *self, struct error *err)
{
    struct arena *arena = self->ctx->arena;
    struct licence_rules rules = licence_rules_load(arena);
    const struct packages *lists[] = {&self->order->lock->packages, &self->order->lock->build_packages};
    VEC(struct download) downloads = {};
    struct map seen = {};
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        vec_each(package, lists[i]) {
            if (package_is_folder(package) || map_get(&seen, package->sha256.hex))
                continue;
            map_put(arena, &seen, package->sha256.hex, package);
            if (!self->order->is_public || licence_allows_sharing(arena, &rules, package))
                vec_push(arena, &downloads, download_of_package(package, package));
            else
                json_array_append_new(json_object_get(self->manifest, "withheld"),
                                      json_sprintf("%s %s", package->name, package->version));
        }
    if (!fetch_all(self->order->fetcher, downloads.items, downloads.len, nullptr, err))
        return false;
    vec_each(download, &downloads) {
        const struct package *package = download->owner;
        struct stat status;
        if (stat(download->file, &status) != 0)
            return error_errno(err, errno, "cannot read `%s`", download->file);
        const char *path = arena_printf(arena, "packages/%s/%s", package_kind_name(package->kind),
                                        path_name(*package->path ? package->path : package->source));
        vec_push(arena, &self->members,
                 (struct member){path, download->sha256, status.st_size, download->file});
    }
    return true;
}

/* Nothing says whether someone else's image may be passed on. */
static bool add_base(struct packing *self, struct error *err)
{
    struct arena *arena = self->ctx->arena;
    const struct bundle_order *order = self->order;
    const char *name = order->lock->target.base;
    struct image base;
    if (!base_is_image(name))
        return true;
    if (order->is_public) {
        json_array_append_new(json_object_get(self->manifest, "withheld"), json_string(name));
        return true;
    }
    if (!base_open(self->ctx, order->fetcher, order->recipe, name, &base, err))
        return false;
    vec_push(arena, &self->members,
             (struct member){"base/manifest.json", base.digest, base.manifest.len, .content = base.manifest});
    vec_push(arena, &self->members,
             (struct member){"base/config.json", base.id, base.config.len, .content = base.config});
    vec_each(layer, &base.layers)
        vec_push(arena, &self->members,
                 (struct member){arena_printf(arena, "base/layer-%td", layer - base.layers.items),
                                 layer->digest, layer->size, layer->file});
    return true;
}

static bool write_member(struct new_file *file, const struct member *member, struct error *err)
{
    scoped_buf struct buf header = {};
    tar_header_encode(&header, &(struct tar_entry){member->path, .type = TAR_FILE, .mode = 0644,
                                                   .size = member->size, .mtime = TAR_CONSTANT_TIME});
    scoped_fd int fd = -1;
    return writer_write(file->writer, header.data, header.len, err) &&
           (member->file
                ? file_open(member->file, &fd, err) && new_file_append(file, fd, 0, member->size, err)
                : writer_write(file->writer, member->content.data, member->content.len, err)) &&
           tar_write_padding(file->writer, member->size, err);
}

static bool write_members(const struct packing *self, const char *path, struct error *err)
{
    json_t *files = json_array();
    vec_each(member, &self->members)
        json_array_append_new(files, json_pack("{s:s, s:s, s:I}", "path", member->path, "sha256",
                                               member->sha256.hex, "size", (json_int_t)member->size));
    json_object_set_new(self->manifest, "files", files);
    struct bytes manifest = text_bytes(json_pretty(self->ctx->arena, self->manifest));

    scoped_new_file struct new_file file = {};
    if (!new_file_open(&file, path, 0666, err) ||
        !write_member(&file, &(struct member){BUNDLE_MANIFEST, .size = manifest.len, .content = manifest},
                      err))
        return false;
    vec_each(member, &self->members)
        if (!write_member(&file, member, err))
            return false;
    return tar_write_end(file.writer, err) && new_file_commit(&file, err);
}

/* The bundle's recipe has no credential, so it would run another command than the user's. */
static bool check_steps(struct arena *arena, const struct recipe *recipe, struct error *err)
{
    vec_each(step, &recipe->run)
        if (!text_equal(step->sh, url_scrub_script(arena, step->sh))) {
            error_set(err, ERROR_RECIPE, "step %td has a URL with a credential, which a bundle must not hold",
                      step - recipe->run.items + 1);
            return error_hint(err, "lend it with --secret, and put it into the URL from a shell variable");
        }
    return true;
}

bool bundle_write(struct context *ctx, const struct bundle_order *order, const char *path, json_t **manifest,
                  struct error *err)
{
    struct arena *arena = ctx->arena;
    if (file_exists(path) && !bundle_is(path)) {
        error_set(err, ERROR_USAGE, "`%s` exists and is not a bundle", path);
        return error_hint(err, "choose another name with -o");
    }
    *manifest = json_keep(arena, json_pack("{s:i, s:s, s:s, s:[]}", "format", BUNDLE_FORMAT, "cudabox",
                                           CUDABOX_VERSION, "name", order->recipe->name, "withheld"));
    struct packing self = {ctx, order, *manifest};
    add_text(&self, "recipe.json", json_pretty(arena, order->recipe->document));
    add_text(&self, "recipe.lock.json", lock_format(arena, order->lock));
    return check_steps(arena, order->recipe, err) && cache_hold(ctx->cache, err) &&
           add_local_sources(&self, err) && add_base(&self, err) && add_packages(&self, err) &&
           write_members(&self, path, err);
}
