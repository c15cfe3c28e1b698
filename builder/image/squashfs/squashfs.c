#include "image/squashfs/squashfs.h"

#include "base/file.h"
#include "image/squashfs/sif.h"
#include "image/squashfs/tables.h"
#include "image/startup.h"

struct file_system {
    struct parts parts;
    struct squashfs_tables tables;
    uint64_t size;
};

/* Anyone else's image has its environment only in its config, which a file system does not carry. */
static bool add_startup_files(struct context *ctx, const struct image *image, enum codec codec,
                              struct tree **tree, struct error *err)
{
    struct draft draft = {.arena = ctx->arena};
    const struct piece *piece;
    return startup_write(image, *tree, &draft, err) &&
           draft_to_piece(ctx, &draft, "startup files", codec, &piece, err) &&
           tree_extend(ctx->arena, *tree, &(struct pieces){&piece, 1}, tree, err);
}

static bool prepare(struct context *ctx, const struct image *image, enum codec codec, struct file_system *out,
                    struct error *err)
{
    struct tree *tree;
    if (!cache_hold(ctx->cache, err) || !image_tree(ctx, image, &tree, err) ||
        (!tree_find(tree, IMAGE_LOCK) && !add_startup_files(ctx, image, codec, &tree, err)) ||
        !parts_make(ctx, tree, codec, &out->parts, err) ||
        !squashfs_tables(ctx->arena, tree, &out->parts, codec, &out->tables, err))
        return false;
    out->size = out->tables.head.len + out->tables.tail.len;
    vec_each(part, &out->parts)
        out->size += part->size;
    return true;
}

static bool append_bytes(struct new_file *file, struct bytes bytes, struct error *err)
{
    return writer_write(file->writer, bytes.data, bytes.len, err);
}

static bool append(struct new_file *file, const struct file_system *file_system, struct error *err)
{
    if (!append_bytes(file, file_system->tables.head, err))
        return false;
    vec_each(part, &file_system->parts) {
        scoped_fd int fd = -1;
        if (part->path &&
            (!file_open(part->path, &fd, err) || !new_file_append(file, fd, 0, part->size, err)))
            return false;
    }
    return append_bytes(file, file_system->tables.tail, err);
}

bool squashfs_write(struct context *ctx, const struct image *image, enum codec codec, const char *path,
                    struct error *err)
{
    struct file_system file_system;
    scoped_new_file struct new_file file = {};
    return prepare(ctx, image, codec, &file_system, err) && new_file_open(&file, path, 0666, err) &&
           append(&file, &file_system, err) && new_file_commit(&file, err);
}

bool squashfs_write_sif(struct context *ctx, const struct image *image, enum codec codec, const char *path,
                        struct error *err)
{
    struct file_system file_system;
    scoped_new_file struct new_file file = {};
    /* Its first line makes it a program. */
    return prepare(ctx, image, codec, &file_system, err) && new_file_open(&file, path, 0777, err) &&
           append_bytes(&file, sif_head(ctx->arena, image, file_system.size), err) &&
           append(&file, &file_system, err) && new_file_commit(&file, err);
}
