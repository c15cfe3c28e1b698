#include "assemble/stack.h"

#include "base/path.h"
#include "piece/layer.h"

#include <stdlib.h>
#include <string.h>

#define LARGE_PACKAGE (32 * MIB) /* unpacked, so that every codec gives the same layers */

enum {
    SHARED_LAYERS = 8,
    MOST_NAMES_IN_COMMENT = 12
};

struct layer_plan {
    const struct stack *stack;
    struct layer layer; /* `file` is null until it is written */
    struct pieces bodies;
    struct directories directories;
    struct map listed; /* the paths in `directories` */
    uint64_t size;
};

struct stack stack_new(struct context *ctx, enum codec codec)
{
    return (struct stack){.ctx = ctx, .codec = codec, .tree = tree_new(ctx->arena)};
}

static struct layer_plan *new_plan(struct stack *stack, struct layer layer)
{
    struct layer_plan *plan = arena_make(stack->ctx->arena, struct layer_plan);
    *plan = (struct layer_plan){stack, layer};
    vec_push(stack->ctx->arena, &stack->plans, plan);
    return plan;
}

bool stack_start_from(struct stack *stack, const struct image *base, struct error *err)
{
    if (!image_tree(stack->ctx, base, &stack->tree, err))
        return false;
    vec_each(layer, &base->layers)
        new_plan(stack, *layer);
    stack->sealed = stack->tree->placements.len;
    return true;
}

bool stack_add(struct stack *stack, const struct pieces *pieces, struct error *err)
{
    vec_each(piece, pieces)
        if (!tree_add(stack->tree, *piece, err))
            return false;
    return true;
}

/* Runtimes unpack layers apart, so each must bring every parent as the tree has it. */
static void plan_directory(struct layer_plan *plan, const struct node *node)
{
    struct arena *arena = plan->stack->ctx->arena;
    for (; node && node->entry && *node->path && !map_get(&plan->listed, node->path); node = node->parent) {
        map_put(arena, &plan->listed, node->path, node);
        vec_push(arena, &plan->directories, layer_directory(node));
    }
}

static void plan_placement(struct layer_plan *plan, const struct placement *placement,
                           const struct piece *body)
{
    const struct stack *stack = plan->stack;
    for (size_t i = 0; i < placement->piece->entries.len; i++) {
        const struct tar_entry *header = &placement->piece->entries.items[i].header;
        if (header->type == TAR_DIRECTORY)
            plan_directory(plan, placement->nodes[i]);
        else if (placement_has(placement, i))
            plan_directory(plan, placement->nodes[i]->parent);
        else if (placement->piece->is_layer)
            plan_directory(plan, tree_find(stack->tree, path_parent(stack->ctx->arena, header->path)));
    }
    vec_push(stack->ctx->arena, &plan->bodies, body);
    plan->size += body->body_size;
}

bool stack_seal(struct stack *stack, const char *name, struct error *err)
{
    if (stack->sealed == stack->tree->placements.len)
        return true;
    const struct piece *first = stack->tree->placements.items[stack->sealed].piece;
    struct pieces bodies = {&first, 1};
    if (!first->is_layer && !layer_prune(stack->ctx, stack->tree, stack->sealed, stack->codec, &bodies, err))
        return false;
    struct layer_plan *plan = new_plan(stack, (struct layer){.comment = name});
    vec_each(body, &bodies)
        plan_placement(plan, &stack->tree->placements.items[stack->sealed++], *body);
    return true;
}

bool stack_add_layer(struct stack *stack, const struct piece *piece, struct error *err)
{
    return tree_add(stack->tree, piece, err) && stack_seal(stack, piece->name, err);
}

struct member {
    const struct placement *placement;
    const struct piece *body;
};

static int largest_first(const void *a, const void *b)
{
    const struct piece *first = ((const struct member *)a)->body, *second = ((const struct member *)b)->body;
    if (first->unpacked_size != second->unpacked_size)
        return first->unpacked_size > second->unpacked_size ? -1 : 1;
    return strcmp(first->name, second->name);
}

/* By the package's name without its version, so that an update stays in its layer. */
static size_t shared_layer_of(const struct piece *piece, size_t layers)
{
    struct sha256 hash = sha256_of((struct bytes){(const uint8_t *)piece->name, strcspn(piece->name, " ")});
    return strtoul(hash.hex + strlen(hash.hex) - 4, nullptr, 16) % layers;
}

static const char *list_names(struct arena *arena, const struct pieces *pieces)
{
    struct strv names = {};
    for (size_t i = 0; i < MIN(pieces->len, MOST_NAMES_IN_COMMENT); i++)
        vec_push(arena, &names, pieces->items[i]->name);
    if (pieces->len > names.len)
        vec_push(arena, &names, arena_printf(arena, "and %zu more", pieces->len - names.len));
    return strv_join(arena, &names, ", ");
}

bool stack_seal_packages(struct stack *stack, size_t most_layers, struct error *err)
{
    struct arena *arena = stack->ctx->arena;
    struct pieces bodies;
    if (!layer_prune(stack->ctx, stack->tree, stack->sealed, stack->codec, &bodies, err))
        return false;
    VEC(struct member) members = {};
    vec_each(body, &bodies)
        vec_push(arena, &members, (struct member){&stack->tree->placements.items[stack->sealed++], *body});
    vec_sort(&members, largest_first);

    size_t shared_count = MAX(MIN(most_layers, SHARED_LAYERS), 1), own_count = 0;
    for (; own_count < members.len && own_count + shared_count < most_layers; own_count++) {
        const struct member *member = &members.items[own_count];
        if (member->body->unpacked_size < LARGE_PACKAGE)
            break;
        plan_placement(new_plan(stack, (struct layer){.comment = member->body->name}), member->placement,
                       member->body);
    }
    for (size_t shared = 0; shared < shared_count; shared++) {
        struct layer_plan *plan = nullptr;
        for (size_t i = own_count; i < members.len; i++)
            if (shared_layer_of(members.items[i].body, shared_count) == shared) {
                plan = plan ? plan : new_plan(stack, (struct layer){});
                plan_placement(plan, members.items[i].placement, members.items[i].body);
            }
        if (plan)
            plan->layer.comment = list_names(arena, &plan->bodies);
    }
    return true;
}

static bool write_layer(void *argument, struct error *err)
{
    struct layer_plan *plan = argument;
    const struct stack *stack = plan->stack;
    const struct piece *joined;
    directories_sort(&plan->directories);
    if (!layer_join(stack->ctx, plan->layer.comment, stack->codec, &plan->directories, &plan->bodies, &joined,
                    err))
        return error_context(err, "writing the layer of %s", plan->layer.comment);
    plan->layer = (struct layer){joined->digest, joined->diff_id, joined->blob_size,
                                 stack->codec,   joined->blob,    plan->layer.comment};
    return true;
}

bool stack_finish(struct stack *stack, struct image *image, struct error *err)
{
    vec_each(plan, &stack->plans)
        if (!(*plan)->layer.file)
            pool_submit(stack->ctx->pool, (*plan)->size, write_layer, *plan);
    if (!pool_wait(stack->ctx->pool, err))
        return false;
    vec_each(plan, &stack->plans)
        vec_push(stack->ctx->arena, &image->layers, (*plan)->layer);
    return true;
}
