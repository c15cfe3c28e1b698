#include "steps/workspace.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "base/text.h"
#include "piece/unpack.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

/* Keeps other users away from the set-ID programs inside. A shared project's folder must not pass its group
 * and default permissions on to them either. */
static bool make_private(const char *folder, struct error *err)
{
    removexattr(folder, "system.posix_acl_default");
    return chmod(folder, 0700) == 0 || error_errno(err, errno, "cannot protect `%s`", folder);
}

/* Gives a node the exact mode and the owner that unpacking leaves out. */
static bool restore(struct workspace *workspace, const struct node *node, struct error *err)
{
    const struct tar_entry *header = &node_file(node)->header;
    const char *host_path = path_join(workspace->arena, workspace->root, node->path);
    if (header->uid || header->gid)
        owners_set(&workspace->owners, node->path, host_path, false,
                   (struct owner){header->uid, header->gid});
    bool is_exact = header->type == TAR_SYMLINK || (header->mode & 07700) == 0700 ||
                    (header->type == TAR_FILE && (header->mode & 07400) == 0400);
    return is_exact || chmod(host_path, header->mode) == 0 ||
           error_errno(err, errno, "cannot set the mode of `/%s`", node->path);
}

static void take_stamp(struct workspace *workspace, const struct node *node)
{
    struct stat *status = arena_make(workspace->arena, struct stat);
    if (lstat(path_join(workspace->arena, workspace->root, node->path), status) != 0)
        return;
    file_outwait_tick(status);
    map_put(workspace->arena, &workspace->stamps, node->path, status);
}

bool workspace_open(struct context *ctx, struct arena *arena, const struct tree *tree,
                    const struct step *step, struct workspace *out, struct error *err)
{
    const char *scratch;
    if (!cache_scratch(ctx->cache, arena, &scratch, err) || !make_private(scratch, err))
        return false;
    *out = (struct workspace){arena, step, path_join(arena, scratch, "root"), {arena}, tree};
    if (!unpack_tree(ctx, tree, &(struct unpack_options){}, out->root, err))
        return false;
    chmod(out->root, 0755);

    /* Backwards, so that no folder is closed before its files are done. */
    struct nodes nodes = tree_descendants(arena, tree->root);
    for (size_t i = nodes.len; i-- > 0;) {
        if (!restore(out, nodes.items[i], err))
            return false;
        if (node_is(nodes.items[i], TAR_FILE))
            take_stamp(out, nodes.items[i]);
    }
    out->started = time(nullptr) - 1; /* the clock of files lags a little */

    struct tree *expected = nullptr;
    if (step->installs && !tree_extend(arena, tree, step->installs, &expected, err))
        return false;
    out->expected = expected ? expected : tree;
    return true;
}

struct change {
    struct tar_entry entry;
    const char *host_path;
    struct stat status;
};

struct survey {
    const struct workspace *workspace;
    struct arena *arena;
    struct strv whiteouts;
    VEC(struct change) changes;
};

static bool is_untouched(const struct workspace *workspace, const struct change *file,
                         const struct tar_entry *was)
{
    if (file->entry.size != was->size || file->entry.mtime != was->mtime)
        return false;
    const struct stat *before = map_get(&workspace->stamps, file->entry.path), *now = &file->status;
    return workspace->step->installs ||
           (before && before->st_ino == now->st_ino && before->st_ctim.tv_sec == now->st_ctim.tv_sec &&
            before->st_ctim.tv_nsec == now->st_ctim.tv_nsec);
}

static bool is_change(const struct workspace *workspace, const struct change *found, const struct node *node)
{
    if (!node_is(node, found->entry.type))
        return true;
    const struct tar_entry *is = &found->entry, *was = &node_file(node)->header;
    if (is->uid != was->uid || is->gid != was->gid)
        return true;
    if (is->type == TAR_SYMLINK)
        return !text_equal(is->link, was->link);
    return is->mode != was->mode || (is->type == TAR_FILE && !is_untouched(workspace, found, was));
}

static void describe(const struct workspace *workspace, struct change *found, const struct node *node,
                     const struct tar_entry *parent)
{
    struct tar_entry *entry = &found->entry;
    mode_t mode = found->status.st_mode;
    entry->type = S_ISDIR(mode) ? TAR_DIRECTORY : S_ISLNK(mode) ? TAR_SYMLINK : TAR_FILE;
    entry->mode = mode & ALLPERMS;
    entry->size = S_ISREG(mode) ? found->status.st_size : 0;
    entry->mtime = found->status.st_mtime;
    entry->link = S_ISLNK(mode) ? file_read_link(workspace->arena, found->host_path) : nullptr;

    const struct owner *owner = owners_get(&workspace->owners, entry->path, found->host_path);
    if (owner) {
        entry->uid = owner->uid;
        entry->gid = owner->gid;
    } else if (node_is(node, entry->type)) {
        entry->uid = node_file(node)->header.uid;
        entry->gid = node_file(node)->header.gid;
    } else if (parent->mode & S_ISGID) {
        entry->gid = parent->gid;
    }
}

static bool is_ignored(const struct survey *survey, const char *path)
{
    const struct workspace *workspace = survey->workspace;
    return workspace->step->ignores &&
           workspace->step->ignores(path, path_join(survey->arena, workspace->root, path));
}

/* The command could read everything, as root of its namespace. We need the permission. */
static void make_readable(const struct change *found)
{
    mode_t needed = found->entry.type == TAR_DIRECTORY ? S_IRUSR | S_IXUSR : S_IRUSR;
    if ((found->entry.mode & needed) != needed)
        chmod(found->host_path, found->entry.mode | needed);
}

static void find_deletions(struct survey *survey, const struct node *folder, const struct map *present)
{
    struct nodes children = tree_children(survey->arena, folder);
    vec_each(child, &children) {
        const char *name = path_name((*child)->path);
        if (!map_get(present, name) && !is_ignored(survey, (*child)->path))
            strv_add(survey->arena, &survey->whiteouts,
                     path_join(survey->arena, folder->path, arena_printf(survey->arena, ".wh.%s", name)));
    }
}

/* `node` is the folder in the expected tree, or null if it is new. */
static bool survey_folder(struct survey *survey, const struct change *folder, const struct node *node,
                          struct error *err)
{
    struct arena *arena = survey->arena;
    struct strv names = {};
    struct map present = {};
    make_readable(folder);
    if (!interrupt_check(err) || !folder_list(arena, folder->host_path, &names, err))
        return false;
    vec_each(name, &names) {
        struct change found = {{path_join(arena, folder->entry.path, *name)},
                               path_join(arena, folder->host_path, *name)};
        if (lstat(found.host_path, &found.status) != 0)
            return error_errno(err, errno, "cannot read `/%s`", found.entry.path);
        mode_t mode = found.status.st_mode;
        if (!S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode))
            continue;
        if (text_starts_with(*name, ".wh."))
            return error_set(err, ERROR_RECIPE, "`/%s` cannot be in an image, where .wh. marks a deletion",
                             found.entry.path);
        map_put(arena, &present, *name, *name);

        const struct node *child = node ? map_get(&node->children, *name) : nullptr;
        describe(survey->workspace, &found, child, &folder->entry);
        bool changed = is_change(survey->workspace, &found, child);
        if ((changed || S_ISDIR(mode)) && is_ignored(survey, found.entry.path))
            continue;
        if (changed)
            vec_push(arena, &survey->changes, found);
        if (S_ISDIR(mode) &&
            !survey_folder(survey, &found, node_is(child, TAR_DIRECTORY) ? child : nullptr, err))
            return false;
    }
    if (node)
        find_deletions(survey, node, &present);
    return true;
}

static bool check_for_secrets(const struct secrets *secrets, const struct tar_entry *entry, int fd,
                              struct error *err)
{
    if (!secrets->len || !entry->size)
        return true;
    void *content = mmap(nullptr, entry->size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (content == MAP_FAILED)
        return error_errno(err, errno, "cannot read `/%s`", entry->path);
    const struct secret *secret = secrets_find(secrets, (struct bytes){content, entry->size});
    munmap(content, entry->size);
    if (!secret)
        return true;
    error_set(err, ERROR_RECIPE, "it left a copy of the secret `%s` in `/%s`", secret->name, entry->path);
    return error_hint(err, "remove that file before the step ends");
}

/* `first_names` has the files with several names that are already written, by their inodes. */
static bool write_change(const struct workspace *workspace, struct change *change, struct map *first_names,
                         struct piece_writer *writer, struct error *err)
{
    struct tar_entry *entry = &change->entry;
    if (entry->mtime >= workspace->started || entry->type != TAR_FILE)
        entry->mtime = TAR_CONSTANT_TIME + workspace->step->ordinal * 60LL;
    if (entry->type != TAR_FILE)
        return piece_add(writer, entry, nullptr, err);

    if (change->status.st_nlink > 1) {
        const char *inode = arena_printf(workspace->arena, "%jx", (uintmax_t)change->status.st_ino);
        entry->link = map_get(first_names, inode);
        if (entry->link) {
            entry->type = TAR_HARDLINK;
            entry->size = 0;
            return piece_add(writer, entry, nullptr, err);
        }
        map_put(workspace->arena, first_names, inode, entry->path);
    }
    make_readable(change);
    scoped_fd int fd = -1;
    if (!file_open(change->host_path, &fd, err) ||
        !check_for_secrets(&workspace->step->secrets, entry, fd, err))
        return false;
    scoped_reader struct reader *data = reader_from_file(fd, 0, entry->size);
    return piece_add(writer, entry, data, err);
}

bool workspace_capture(const struct workspace *workspace, struct piece_writer *writer, struct error *err)
{
    struct survey survey = {workspace, workspace->arena};
    const struct change top = {{.path = "", .type = TAR_DIRECTORY}, workspace->root};
    if (!survey_folder(&survey, &top, workspace->expected->root, err))
        return false;
    vec_each(path, &survey.whiteouts)
        if (!piece_add_file(writer, *path, 0, (struct bytes){}, err))
            return false;
    struct map first_names = {};
    vec_each(change, &survey.changes)
        if (!write_change(workspace, change, &first_names, writer, err))
            return false;
    return true;
}
