#include "piece/unpack.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "base/text.h"
#include "piece/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct destination {
    struct context *ctx;
    const char *from; /* the folder of the tree that `fd` stands for */
    int fd;
};

struct job {
    const struct destination *to;
    const struct placement *placement;
};

/* Null for what is not below the folder that is being unpacked. */
static const char *relative_path(const struct destination *to, const char *path)
{
    if (!*to->from)
        return path;
    const char *rest = text_after(path, to->from);
    return rest && *rest == '/' ? rest + 1 : nullptr;
}

static bool write_file(int folder, const char *name, const struct tar_entry *entry, struct reader *data,
                       struct error *err)
{
    scoped_fd int fd = -1;
    if (!store_create(folder, name, entry, &fd, err))
        return false;
    scoped_writer struct writer *writer = writer_to_fd(fd, entry->path);
    return (!entry->size || reader_copy(data, entry->size, writer, err)) && store_close(&fd, entry, err);
}

/* A copy stands in where the file systems differ, have no links, or the file has too many. */
static bool link_file(int from_folder, const char *from, int folder, const char *name,
                      const struct tar_entry *file, struct error *err)
{
    if (linkat(from_folder, from, folder, name, 0) == 0)
        return true;
    scoped_fd int fd = openat(from_folder, from, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, errno, "cannot link `%s`", file->path);
    scoped_reader struct reader *data = reader_from_file(fd, 0, file->size);
    return write_file(folder, name, file, data, err);
}

static bool write_symlink(int folder, const char *name, const struct tar_entry *entry, struct error *err)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = entry->mtime}};
    if (symlinkat(entry->link, folder, name) != 0)
        return error_errno(err, errno, "cannot create `%s`", entry->path);
    utimensat(folder, name, times, AT_SYMLINK_NOFOLLOW);
    return true;
}

/* Where entry `index` goes on disk, or null if it is not wanted. */
static const char *wanted_at(const struct job *job, size_t index)
{
    if (job->placement->piece->entries.items[index].header.type == TAR_DIRECTORY ||
        !placement_has(job->placement, index))
        return nullptr;
    return relative_path(job->to, job->placement->nodes[index]->path);
}

static bool is_wanted(const struct job *job)
{
    for (size_t i = 0; i < job->placement->piece->entries.len; i++)
        if (wanted_at(job, i))
            return true;
    return false;
}

/* Makes the placement's symbolic links, and links its files to their copies in `folder`: `copies` names one
 * for each entry that has content. */
static bool link_entries(const struct job *job, int folder, const char *const *copies, struct error *err)
{
    const struct piece *piece = job->placement->piece;
    for (size_t i = 0; i < piece->entries.len; i++) {
        const struct piece_entry *entry = &piece->entries.items[i];
        const char *path = wanted_at(job, i), *copy = copies[entry->original];
        if (!path)
            continue;
        const struct tar_entry *file = &piece->entries.items[entry->original].header;
        if (file->type == TAR_SYMLINK && !write_symlink(job->to->fd, path, file, err))
            return false;
        bool is_in_place = folder == job->to->fd && text_equal(path, copy);
        if (file->type == TAR_FILE && !is_in_place && !link_file(folder, copy, job->to->fd, path, file, err))
            return false;
    }
    return interrupt_check(err);
}

struct extraction {
    const struct piece *piece;
    int folder;
    const char *const *copies;
};

static bool extract_entry(void *state, const struct piece_entry *entry, struct reader *data,
                          struct error *err)
{
    const struct extraction *extraction = state;
    const char *name = extraction->copies[entry - extraction->piece->entries.items];
    return !name || entry->header.type != TAR_FILE ||
           write_file(extraction->folder, name, &entry->header, data, err);
}

static bool extract(const struct piece *piece, int folder, const char *const *copies, struct error *err)
{
    return piece_read(piece, extract_entry, &(struct extraction){piece, folder, copies}, err);
}

static bool unpack_private(void *argument, struct error *err)
{
    const struct job *job = argument;
    const struct piece *piece = job->placement->piece;
    scoped_arena struct arena *arena = arena_new();
    const char **copies = arena_array(arena, const char *, piece->entries.len);
    for (size_t i = 0; i < piece->entries.len; i++)
        if (!copies[piece->entries.items[i].original])
            copies[piece->entries.items[i].original] = wanted_at(job, i);
    return (extract(piece, job->to->fd, copies, err) && link_entries(job, job->to->fd, copies, err)) ||
           error_context(err, "unpacking %s", piece->name);
}

static bool fill_store(const struct cache *cache, const struct piece *piece, const char *const *copies,
                       struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    const char *scratch;
    scoped_fd int fd = -1;
    return cache_scratch(cache, arena, &scratch, err) && folder_open(scratch, &fd, err) &&
           extract(piece, fd, copies, err) && store_publish(cache, piece, scratch, err);
}

static bool unpack_shared(void *argument, struct error *err)
{
    const struct job *job = argument;
    const struct piece *piece = job->placement->piece;
    const struct cache *cache = job->to->ctx->cache;
    scoped_arena struct arena *arena = arena_new();
    const char **copies = arena_array(arena, const char *, piece->entries.len);
    for (size_t i = 0; i < piece->entries.len; i++)
        if (piece->entries.items[i].header.type == TAR_FILE)
            copies[i] = store_name(arena, i);

    bool stored = piece->codec == CODEC_LOOSE || store_is_intact(cache, piece);
    scoped_fd int fd = -1;
    return ((stored || fill_store(cache, piece, copies, err)) &&
            folder_open(store_path(cache, piece), &fd, err) && link_entries(job, fd, copies, err)) ||
           error_context(err, "unpacking %s", piece->name);
}

static bool make_folders(const struct destination *to, const struct nodes *nodes, struct error *err)
{
    vec_each(node, nodes) {
        const char *path = relative_path(to, (*node)->path);
        if (node_is(*node, TAR_DIRECTORY) &&
            (mkdirat(to->fd, path, 0700) != 0 ||
             fchmodat(to->fd, path, ((*node)->entry->header.mode & 01777) | S_IRWXU, 0) != 0))
            return error_errno(err, errno, "cannot create the folder `%s`", (*node)->path);
    }
    return true;
}

/* Last, because filling a folder changes its time. */
static void date_folders(const struct destination *to, const struct nodes *nodes)
{
    vec_each(node, nodes) {
        const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = (*node)->entry->header.mtime}};
        if (node_is(*node, TAR_DIRECTORY))
            utimensat(to->fd, relative_path(to, (*node)->path), times, AT_SYMLINK_NOFOLLOW);
    }
}

bool unpack_tree(struct context *ctx, const struct tree *tree, const struct unpack_options *options,
                 const char *folder, struct error *err)
{
    const struct node *top = options->from ? tree_find(tree, options->from) : tree->root;
    if (!node_is(top, TAR_DIRECTORY))
        return error_set(err, ERROR_NOT_FOUND, "the image has no folder `%s`", options->from);
    scoped_fd int fd = -1;
    if (!folder_make(folder, err) || !folder_open(folder, &fd, err))
        return false;

    scoped_arena struct arena *arena = arena_new();
    const struct destination to = {ctx, top->path, fd};
    struct nodes nodes = tree_descendants(arena, top);
    if (!make_folders(&to, &nodes, err))
        return false;
    vec_each(placement, &tree->placements) {
        struct job *job = arena_make(arena, struct job);
        *job = (struct job){&to, placement};
        if (is_wanted(job))
            pool_submit(ctx->pool, placement->piece->unpacked_size,
                        options->shared ? unpack_shared : unpack_private, job);
    }
    if (!pool_wait(ctx->pool, err))
        return false;
    date_folders(&to, &nodes);
    return true;
}

bool unpack_tree_to_cache(struct context *ctx, const struct tree *tree, const struct unpack_options *options,
                          const char *folder, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    const char *scratch;
    return cache_scratch(ctx->cache, arena, &scratch, err) && unpack_tree(ctx, tree, options, scratch, err) &&
           folder_publish(scratch, folder, err);
}
