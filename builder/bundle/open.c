#include "bundle/bundle.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "image/image.h"
#include "piece/unpack.h"
#include "recipe/local.h"

#include <errno.h>

struct member {
    const struct opening *opening;
    const char *path;
    struct sha256 sha256;
    uint64_t offset, size;
    const char *file; /* its place in the cache */
};

struct opening {
    struct context *ctx;
    int fd;
    uint64_t size, offset; /* of the bundle, and of its next entry */
    json_t *manifest;
    VEC(struct member) members;
};

static bool damaged(const char *how, struct error *err)
{
    error_set(err, ERROR_INTEGRITY, "the bundle is damaged: %s", how);
    return error_hint(err, "copy or download it again");
}

/* Reads one header, and steps over the content. */
static bool next_member(struct opening *self, struct member *out, struct error *err)
{
    struct arena *arena = self->ctx->arena;
    scoped_arena struct arena *scratch = arena_new();
    scoped_reader struct reader *rest = reader_from_file(self->fd, self->offset, 64 * KIB);
    struct tar_reader *tar = tar_reader_new(scratch, rest, 0);
    const struct tar_entry *entry = nullptr;
    if (self->size - self->offset >= TAR_BLOCK && !tar_next(tar, &entry, err))
        return damaged(arena_strdup(arena, err->cause), err);
    uint64_t offset = self->offset + tar_raw_header(tar).len;
    if (!entry || entry->size > self->size || roundup(offset + entry->size, TAR_BLOCK) > self->size)
        return damaged("it is cut off", err);
    *out = (struct member){self, text_printable(arena, entry->path), .offset = offset, .size = entry->size};
    self->offset = roundup(offset + entry->size, TAR_BLOCK);
    return true;
}

static bool read_manifest(struct opening *self, struct error *err)
{
    struct member member;
    if (!next_member(self, &member, err))
        return false;
    scoped_reader struct reader *reader = reader_from_file(self->fd, member.offset, member.size);
    scoped_buf struct buf text = {};
    if (!reader_read_all(reader, LIMIT_DOCUMENT_SIZE, &text, err) ||
        !json_parse(self->ctx->arena, buf_bytes(&text), BUNDLE_MANIFEST, &self->manifest, err))
        return false;
    if (json_number(self->manifest, "format") > BUNDLE_FORMAT) {
        error_set(err, ERROR_RECIPE, "the bundle is of a newer format than this cudabox reads");
        return error_hint(err, "upgrade cudabox");
    }
    size_t i;
    const json_t *listed;
    json_array_foreach(json_object_get(self->manifest, "files"), i, listed) {
        if (!next_member(self, &member, err))
            return false;
        if (!sha256_parse(json_text(listed, "sha256"), &member.sha256))
            return damaged("its manifest lacks a digest", err);
        member.file = fetch_cache_file(self->ctx->cache, &member.sha256);
        vec_push(self->ctx->arena, &self->members, member);
    }
    size_t least = json_object_get(self->manifest, "local") ? BUNDLE_LOCAL : BUNDLE_LOCK;
    return (self->members.len > least && json_text(self->manifest, "name")) ||
           damaged("its manifest is incomplete", err);
}

static bool extract(void *argument, struct error *err)
{
    const struct member *member = argument;
    const struct context *ctx = member->opening->ctx;
    if (cache_verify(ctx->cache, member->file, &member->sha256))
        return true;
    scoped_new_file struct new_file file = {};
    if (!new_file_open(&file, member->file, 0444, err))
        return false;
    scoped_reader struct reader *content =
        reader_from_file(member->opening->fd, member->offset, member->size);
    scoped_writer struct writer *hasher = sha256_writer(file.writer);
    if (!reader_copy(content, member->size, hasher, err))
        return false;
    struct sha256 actual = sha256_writer_digest(hasher);
    if (!sha256_equal(&actual, &member->sha256))
        return damaged(arena_printf(ctx->arena, "`%s` does not have its digest", member->path), err);
    return new_file_commit(&file, err) && cache_vouch(ctx->cache, member->file, &member->sha256, err);
}

static bool extract_all(struct opening *self, struct error *err)
{
    uint64_t needed = 0;
    vec_each(member, &self->members)
        needed += file_exists(member->file) ? 0 : 2 * member->size; /* once more for what is made of it */
    if (!cache_check_space(self->ctx->cache, needed, err))
        return false;
    vec_each(member, &self->members)
        pool_submit(self->ctx->pool, member->size, extract, member);
    return pool_wait(self->ctx->pool, err);
}

static bool unpack_local_sources(const struct opening *self, struct map *copies, struct error *err)
{
    struct context *ctx = self->ctx;
    const json_t *local = json_object_get(self->manifest, "local");
    if (!local)
        return true;
    const struct member *member = &self->members.items[BUNDLE_LOCAL];
    struct layer layer = {member->sha256, .size = member->size, .file = member->file};
    struct tree *tree;
    if (!sha256_parse(json_text(local, "diff_id"), &layer.diff_id))
        return damaged("its manifest lacks a digest", err);
    const char *folder = cache_path(ctx->cache, "bundles", layer.diff_id.hex);
    if (!image_tree(ctx, &(struct image){.layers = {&layer, 1}}, &tree, err) ||
        (!cache_touch(folder) && !unpack_tree_to_cache(ctx, tree, &(struct unpack_options){}, folder, err)))
        return false;

    struct strv sources = json_strings(ctx->arena, local, "sources");
    vec_each(source, &sources) {
        const char *number = arena_printf(ctx->arena, "%td", source - sources.items);
        const struct node *node = tree_find_link(tree, number);
        /* A link here would be followed, on this host. */
        if (!node || node_is(node, TAR_SYMLINK))
            return damaged(arena_printf(ctx->arena, "it lacks `%s`", text_printable(ctx->arena, *source)),
                           err);
        map_put(ctx->arena, copies, *source, path_join(ctx->arena, folder, number));
    }
    return true;
}

static bool read_recipe(const struct opening *self, const char *path, struct recipe *recipe,
                        struct error *err)
{
    struct arena *arena = self->ctx->arena;
    /* As if it stood beside the bundle, which is where to put a local archive that a public bundle lacks. */
    const char *name = arena_printf(arena, "%s.json", path_name(json_text(self->manifest, "name")));
    struct map *copies = arena_make(arena, struct map);
    struct bytes text;
    return file_read(arena, self->members.items[BUNDLE_RECIPE].file, LIMIT_DOCUMENT_SIZE, &text, err) &&
           recipe_parse(arena, path_join(arena, path_parent(arena, path), name), text, recipe, err) &&
           unpack_local_sources(self, copies, err) && recipe_use_copies(arena, recipe, copies, err);
}

bool bundle_open(struct context *ctx, const char *path, struct recipe *recipe, struct lock *lock,
                 struct error *err)
{
    scoped_fd int fd = -1;
    struct stat status;
    if (!file_open(path, &fd, err) || !cache_hold(ctx->cache, err))
        return false;
    if (fstat(fd, &status) != 0)
        return error_errno(err, errno, "cannot read `%s`", path);
    struct opening self = {ctx, fd, status.st_size};
    return (read_manifest(&self, err) && extract_all(&self, err) && read_recipe(&self, path, recipe, err) &&
            lock_load(ctx->arena, self.members.items[BUNDLE_LOCK].file, lock, err)) ||
           error_context(err, "opening the bundle `%s`", path);
}
