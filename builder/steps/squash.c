#include "steps/squash.h"

#include "base/path.h"
#include "piece/layer.h"
#include "piece/writer.h"

struct squashing {
    const struct tree *before, *after;
};

static bool add_whiteouts(struct piece_writer *writer, const struct node *was, const struct node *is,
                          struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct nodes children = tree_children(arena, was);
    vec_each(child, &children) {
        const char *name = path_name((*child)->path);
        const struct node *now = map_get(&is->children, name);
        if (!now && !piece_add_file(writer, path_join(arena, was->path, arena_printf(arena, ".wh.%s", name)),
                                    0, (struct bytes){}, err))
            return false;
        if (node_is(now, TAR_DIRECTORY) && !add_whiteouts(writer, *child, now, err))
            return false;
    }
    return true;
}

static bool add_entry(void *writer, const struct tar_entry *entry, struct reader *data, struct error *err)
{
    return piece_add(writer, entry, data, err);
}

static bool add_placement(struct piece_writer *writer, const struct placement *placement, struct error *err)
{
    for (size_t i = 0; i < placement->piece->entries.len; i++) {
        if (!placement_has(placement, i) || !node_is(placement->nodes[i], TAR_DIRECTORY))
            continue;
        struct tar_entry directory = layer_directory(placement->nodes[i]);
        if (!piece_add(writer, &directory, nullptr, err))
            return false;
    }
    return placement_read(placement, add_entry, writer, err);
}

static bool produce(struct piece_writer *writer, void *state, struct error *err)
{
    const struct squashing *trees = state;
    if (!add_whiteouts(writer, trees->before->root, trees->after->root, err))
        return false;
    for (size_t i = trees->before->placements.len; i < trees->after->placements.len; i++)
        if (!add_placement(writer, &trees->after->placements.items[i], err))
            return false;
    return true;
}

bool squash(struct context *ctx, const struct tree *before, const struct tree *after, enum codec codec,
            const struct piece **out, struct error *err)
{
    scoped_buf struct buf pieces = {};
    vec_each(placement, &after->placements)
        piece_describe(placement->piece, &pieces);
    const struct piece_order order = {
        .key = piece_key(codec, "squashed %zu %s", before->placements.len, sha256_of(buf_bytes(&pieces)).hex),
        .name = "the last steps",
        .codec = codec,
        .is_layer = true,
        .produce = produce,
        .state = &(struct squashing){before, after},
    };
    return piece_make(ctx, &order, out, err);
}
