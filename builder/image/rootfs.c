#include "image/rootfs.h"

#include "piece/layer.h"

bool rootfs_write(struct context *ctx, const struct image *image, enum codec codec, const char *path,
                  struct error *err)
{
    struct tree *tree;
    struct pieces bodies;
    if (!image_tree(ctx, image, &tree, err) || !layer_prune(ctx, tree, 0, codec, &bodies, err))
        return false;

    struct directories directories = {};
    struct nodes nodes = tree_descendants(ctx->arena, tree->root);
    vec_each(node, &nodes)
        if (node_is(*node, TAR_DIRECTORY))
            vec_push(ctx->arena, &directories, layer_directory(*node));
    scoped_new_file struct new_file file = {};
    return new_file_open(&file, path, 0666, err) &&
           blob_concatenate(ctx, &file, codec, &directories, &bodies, &(struct piece){}, err) &&
           new_file_commit(&file, err);
}
