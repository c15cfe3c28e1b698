#include "piece/tree.h"

#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"

#include <string.h>

#define WHITEOUT ".wh."
#define OPAQUE ".wh..wh..opq"

enum {
    MOST_LINKS = 40
}; /* as in the kernel */

static const struct piece_entry implied_directory = {
    .header = {.path = "", .type = TAR_DIRECTORY, .mode = 0755, .mtime = TAR_CONSTANT_TIME}};

struct tree *tree_new(struct arena *arena)
{
    struct tree *tree = arena_make(arena, struct tree);
    tree->arena = arena;
    tree->root = arena_make(arena, struct node);
    *tree->root = (struct node){.path = "", .parent = tree->root, .entry = &implied_directory};
    return tree;
}

const struct piece_entry *node_file(const struct node *node)
{
    return node->piece ? &node->piece->entries.items[node->entry->original] : node->entry;
}

bool node_is(const struct node *node, enum tar_type type)
{
    return node && node_file(node)->header.type == type;
}

/* Takes a node and all below it out of their placements. */
static void forget(struct node *node)
{
    if (!node)
        return;
    node->entry = nullptr;
    map_each(child, &node->children)
        forget(child->value);
}

static void set_child(const struct tree *tree, struct node *parent, const char *name, struct node *child)
{
    forget(map_get(&parent->children, name));
    map_put(tree->arena, &parent->children, name, child);
}

static struct node *add_child(const struct tree *tree, struct node *parent, const char *name)
{
    struct node *child = arena_make(tree->arena, struct node);
    *child = (struct node){
        .path = path_join(tree->arena, parent->path, name), .parent = parent, .entry = &implied_directory};
    set_child(tree, parent, path_name(child->path), child);
    return child;
}

struct walk {
    const struct tree *tree;
    int links_left;
    bool creates; /* the directories that are missing */
};

/* Follows the first `len` bytes of `path` from `at`, and every link on the way. */
static struct node *walk_path(struct walk *walk, struct node *at, const char *path, size_t len)
{
    if (*path == '/')
        at = walk->tree->root;
    for (const char *end = path + len, *next; at && path < end; path = next + 1) {
        next = strchrnul(path, '/');
        size_t name_len = (size_t)(next - path);
        if (!node_is(at, TAR_DIRECTORY))
            return nullptr;
        if (name_len <= 2 && strncmp(path, "..", name_len) == 0) {
            at = name_len == 2 ? at->parent : at;
            continue;
        }
        struct node *child = map_get_slice(&at->children, path, name_len);
        if (!child && walk->creates && strlen(at->path) + name_len < LIMIT_PATH_LENGTH)
            child = add_child(walk->tree, at, arena_copy(walk->tree->arena, path, name_len));
        if (node_is(child, TAR_SYMLINK)) {
            const char *target = node_file(child)->header.link;
            child = walk->links_left-- > 0 ? walk_path(walk, at, target, strlen(target)) : nullptr;
        }
        at = child;
    }
    return at;
}

static struct node *find_parent(struct walk walk, const char *path)
{
    struct node *parent = walk_path(&walk, walk.tree->root, path, (size_t)(path_name(path) - path));
    return node_is(parent, TAR_DIRECTORY) ? parent : nullptr;
}

const struct node *tree_find(const struct tree *tree, const char *path)
{
    return walk_path(&(struct walk){tree, MOST_LINKS}, tree->root, path, strlen(path));
}

const struct node *tree_find_link(const struct tree *tree, const char *path)
{
    const struct node *parent = find_parent((struct walk){tree, MOST_LINKS}, path);
    const struct node *node = parent ? map_get(&parent->children, path_name(path)) : nullptr;
    return node ? node : tree_find(tree, path);
}

/* Whiteouts reach only the layers below, so they are applied before any of their own layer's entries. */
static void apply_whiteout(struct tree *tree, const char *path)
{
    const char *name = path_name(path);
    struct node *parent = find_parent((struct walk){tree, .links_left = 0}, path);
    if (!parent)
        return;
    if (!text_equal(name, OPAQUE)) {
        set_child(tree, parent, name + strlen(WHITEOUT), nullptr);
        return;
    }
    map_each(child, &parent->children)
        forget(child->value);
    parent->children = (struct map){};
}

static bool has_children(const struct node *node)
{
    map_each(child, &node->children)
        if (child->value)
            return true;
    return false;
}

static bool place_entry(struct tree *tree, const struct piece *piece, const struct piece_entry *entry,
                        struct node **out, struct error *err)
{
    const char *path = entry->header.path;
    bool is_directory = entry->header.type == TAR_DIRECTORY;
    struct walk walk = {tree, MOST_LINKS, .creates = true};
    struct node *parent = find_parent(walk, path);
    if (!parent)
        return error_set(err, ERROR_RECIPE, "%s has /%s, but /%s is not a folder", piece->name, path,
                         path_parent(tree->arena, path));

    struct node *node = map_get(&parent->children, path_name(path));
    if (!piece->is_layer && is_directory && node_is(node, TAR_SYMLINK)) {
        struct node *target = walk_path(&walk, tree->root, path, strlen(path));
        node = node_is(target, TAR_DIRECTORY) ? target : node;
    }
    if (!piece->is_layer && !is_directory && node_is(node, TAR_DIRECTORY) && has_children(node))
        /* Replacing it would lose other packages' files. Like dpkg, a link gives way. */
        return entry->header.type == TAR_SYMLINK ||
               error_set(err, ERROR_RECIPE, "%s has a file /%s, where the image has a folder", piece->name,
                         path);

    if (!is_directory || !node_is(node, TAR_DIRECTORY))
        node = add_child(tree, parent, path_name(path));
    /* Among packages, the first to declare a directory decides its mode, so that none can change /tmp's. */
    if (piece->is_layer || !node->piece) {
        node->piece = piece;
        node->entry = entry;
    }
    *out = node;
    return true;
}

static bool is_whiteout(const struct piece_entry *entry)
{
    return text_starts_with(path_name(entry->header.path), WHITEOUT);
}

bool tree_add(struct tree *tree, const struct piece *piece, struct error *err)
{
    struct node **nodes = arena_array(tree->arena, struct node *, piece->entries.len);
    vec_push(tree->arena, &tree->placements, (struct placement){piece, nodes});
    vec_each(entry, &piece->entries)
        if (is_whiteout(entry))
            apply_whiteout(tree, entry->header.path);
    vec_each(entry, &piece->entries)
        if (*entry->header.path && !is_whiteout(entry) &&
            !place_entry(tree, piece, entry, &nodes[entry - piece->entries.items], err))
            return false;
    return true;
}

bool tree_extend(struct arena *arena, const struct tree *tree, const struct pieces *pieces, struct tree **out,
                 struct error *err)
{
    *out = tree_new(arena);
    vec_each(placement, &tree->placements)
        if (!tree_add(*out, placement->piece, err))
            return false;
    vec_each(piece, pieces)
        if (!tree_add(*out, *piece, err))
            return false;
    return true;
}

static int compare_nodes(const void *a, const void *b)
{
    return strcmp((*(const struct node *const *)a)->path, (*(const struct node *const *)b)->path);
}

struct nodes tree_children(struct arena *arena, const struct node *node)
{
    struct nodes children = {};
    if (node)
        map_each(child, &node->children)
            if (child->value)
                vec_push(arena, &children, child->value);
    vec_sort(&children, compare_nodes);
    return children;
}

static void add_descendants(struct arena *arena, const struct node *node, struct nodes *out)
{
    struct nodes children = tree_children(arena, node);
    vec_each(child, &children) {
        vec_push(arena, out, *child);
        add_descendants(arena, *child, out);
    }
}

struct nodes tree_descendants(struct arena *arena, const struct node *node)
{
    struct nodes descendants = {};
    add_descendants(arena, node, &descendants);
    return descendants;
}

bool tree_read_file(const struct tree *tree, const char *path, struct bytes *out, struct error *err)
{
    const struct node *node = tree_find(tree, path);
    if (!node_is(node, TAR_FILE))
        return error_set(err, ERROR_NOT_FOUND, "the image has no file /%s", path + (*path == '/'));
    if (node_file(node)->header.size > LIMIT_DOCUMENT_SIZE)
        return error_set(err, ERROR_INTEGRITY, "the image's /%s is too large to read", node->path);
    return piece_read_file(tree->arena, node->piece, node->entry, out, err);
}
