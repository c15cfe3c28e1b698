#include "inspect/compare.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

/* The files of one layer whose content has to be known. */
struct hashing {
    const struct piece *piece;
    struct sha256 **digests; /* one for each entry; null where it is not wanted */
};

struct candidate {
    const char *path;
    const char *what;                    /* Null if only the content can tell */
    const struct sha256 *before, *after; /* Null unless the content matters; filled in later */
};

struct comparison {
    struct arena *arena;
    struct map before_layers, after_layers; /* digest → struct hashing */
    VEC(struct candidate) candidates;
};

static const struct sha256 *want_digest(struct arena *arena, struct map *layers, const struct node *node)
{
    const struct piece *piece = node->piece;
    struct hashing *hashing = map_get(layers, piece->digest.hex);
    if (!hashing) {
        hashing = arena_make(arena, struct hashing);
        *hashing = (struct hashing){piece, arena_array(arena, struct sha256 *, piece->entries.len)};
        map_put(arena, layers, piece->digest.hex, hashing);
    }
    struct sha256 **digest = &hashing->digests[node->entry->original];
    if (!*digest)
        *digest = arena_make(arena, struct sha256);
    return *digest;
}

static bool hash_file(void *state, const struct piece_entry *entry, struct reader *data, struct error *err)
{
    const struct hashing *hashing = state;
    struct sha256 *digest = hashing->digests[entry - hashing->piece->entries.items];
    if (!digest)
        return true;
    scoped_writer struct writer *hasher = sha256_writer(nullptr);
    if (!reader_copy(data, entry->header.size, hasher, err))
        return false;
    *digest = sha256_writer_digest(hasher);
    return true;
}

static bool hash_layer(void *argument, struct error *err)
{
    struct hashing *hashing = argument;
    return piece_read(hashing->piece, hash_file, hashing, err);
}

static const char *header_difference(const struct tar_entry *before, const struct tar_entry *after)
{
    if (before->type != after->type)
        return "type";
    if (before->size != after->size)
        return "content";
    if (!text_equal(before->link, after->link))
        return "link";
    if (before->mode != after->mode)
        return "mode";
    if (before->uid != after->uid || before->gid != after->gid)
        return "owner";
    if (before->xattrs.len != after->xattrs.len ||
        (before->xattrs.len && memcmp(before->xattrs.data, after->xattrs.data, before->xattrs.len) != 0))
        return "attributes";
    return before->mtime != after->mtime ? "time" : nullptr;
}

static void compare_entries(struct comparison *self, const struct node *before, const struct node *after)
{
    const struct tar_entry *old = &node_file(before)->header, *new = &node_file(after)->header;
    struct candidate candidate = {after->path, header_difference(old, new)};
    if (old->type == TAR_FILE && new->type == TAR_FILE && old->size == new->size &&
        !(sha256_equal(&before->piece->diff_id, &after->piece->diff_id) &&
          text_equal(old->path, new->path))) {
        candidate.before = want_digest(self->arena, &self->before_layers, before);
        candidate.after = want_digest(self->arena, &self->after_layers, after);
    }
    if (candidate.what || candidate.before)
        vec_push(self->arena, &self->candidates, candidate);
}

static void compare_folders(struct comparison *self, const struct node *before, const struct node *after)
{
    struct strv names = {};
    if (before)
        map_each(child, &before->children)
            vec_push(self->arena, &names, child->key);
    if (after)
        map_each(child, &after->children)
            vec_push(self->arena, &names, child->key);
    strv_sort(&names);
    vec_each(name, &names) {
        if (text_equal(name[0], name[1]))
            continue;
        const struct node *old = before ? map_get(&before->children, *name) : nullptr;
        const struct node *new = after ? map_get(&after->children, *name) : nullptr;
        if (old && new)
            compare_entries(self, old, new);
        else if (old || new)
            vec_push(self->arena, &self->candidates,
                     (struct candidate){(old ? old : new)->path, old ? "removed" : "added"});
        compare_folders(self, old, new);
    }
}

static void submit_hashing(struct pool *pool, const struct map *layers)
{
    map_each(layer, layers) {
        struct hashing *hashing = layer->value;
        pool_submit(pool, hashing->piece->blob_size, hash_layer, hashing);
    }
}

bool compare_files(struct context *ctx, const struct tree *before, const struct tree *after,
                   struct differences *out, struct error *err)
{
    struct comparison self = {ctx->arena};
    compare_folders(&self, before->root, after->root);
    submit_hashing(ctx->pool, &self.before_layers);
    submit_hashing(ctx->pool, &self.after_layers);
    if (!pool_wait(ctx->pool, err))
        return false;
    *out = (struct differences){};
    vec_each(candidate, &self.candidates) {
        bool is_rewritten = candidate->before && !sha256_equal(candidate->before, candidate->after);
        if (is_rewritten || candidate->what)
            vec_push(ctx->arena, out,
                     (struct difference){arena_printf(ctx->arena, "/%s", candidate->path),
                                         is_rewritten ? "content" : candidate->what});
    }
    return true;
}

void compare_values(struct arena *arena, const char *name, const char *before, const char *after,
                    struct differences *out)
{
    if (text_equal(before, after))
        return;
    const char *what = !after    ? "removed"
                       : !before ? arena_printf(arena, "added as `%s`", after)
                                 : arena_printf(arena, "`%s` to `%s`", before, after);
    vec_push(arena, out, (struct difference){name, what});
}

static void compare_maps(struct arena *arena, const char *kind, const struct map *before,
                         const struct map *after, struct differences *out)
{
    map_each(old, before)
        compare_values(arena, arena_printf(arena, "%s %s", kind, old->key), old->value,
                       map_get(after, old->key), out);
    map_each(new, after)
        if (!map_get(before, new->key))
            compare_values(arena, arena_printf(arena, "%s %s", kind, new->key), nullptr, new->value, out);
}

static const char *command_text(struct arena *arena, const struct strv *words)
{
    return words->len ? text_shell_command(arena, words) : nullptr;
}

struct differences compare_settings(struct arena *arena, const struct image *before,
                                    const struct image *after)
{
    struct differences out = {};
    compare_maps(arena, "env", &before->env, &after->env, &out);
    compare_maps(arena, "label", &before->labels, &after->labels, &out);
    compare_values(arena, "user", before->user, after->user, &out);
    compare_values(arena, "workdir", before->workdir, after->workdir, &out);
    compare_values(arena, "entrypoint", command_text(arena, &before->entrypoint),
                   command_text(arena, &after->entrypoint), &out);
    compare_values(arena, "cmd", command_text(arena, &before->cmd), command_text(arena, &after->cmd), &out);
    return out;
}

json_t *differences_to_json(const struct differences *differences)
{
    scoped_arena struct arena *arena = arena_new();
    json_t *list = json_array();
    vec_each(difference, differences)
        json_array_append_new(list, json_pack("{s:s, s:s}", "name", text_printable(arena, difference->name),
                                              "what", difference->what));
    return list;
}

void differences_print(struct arena *arena, const char *heading, const struct differences *differences)
{
    if (differences->len)
        printf("%s\n", heading);
    vec_each(difference, differences)
        printf("  %s: %s\n", text_printable(arena, difference->name),
               text_printable(arena, difference->what));
}
