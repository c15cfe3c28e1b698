#include "convert/local.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "format/bundle_mark.h"
#include "format/dockerignore.h"
#include "recipe/local.h"

#include <errno.h>
#include <string.h>

struct ignore_file {
    const char *folder;
    struct dockerignore rules;
};

/* Host paths here have no links in them, so they compare as text. */
struct walk {
    struct arena *arena;
    struct strv excluded;
    VEC(struct ignore_file) ignores;
    struct local_files *out;
};

/* Resolves as much of the path as exists. */
static const char *real_path(struct arena *arena, const char *path)
{
    const char *real = file_real_path(arena, path);
    if (real)
        return real;
    const char *parent = path_parent(arena, file_absolute(arena, path));
    return strlen(parent) > 1 ? path_join(arena, real_path(arena, parent), path_name(path)) : path;
}

static bool load_ignore_file(struct walk *walk, const char *folder, struct error *err)
{
    const char *path = path_join(walk->arena, folder, ".dockerignore");
    struct bytes text;
    if (!file_exists(path))
        return true;
    if (!file_read(walk->arena, path, LIMIT_RECIPE_SIZE, &text, err))
        return false;
    if (memchr(text.data, '\0', text.len)) {
        error_set(err, ERROR_RECIPE, "`%s` looks like UTF-16", path);
        return error_hint(err, "save it as UTF-8");
    }
    vec_push(walk->arena, &walk->ignores,
             (struct ignore_file){folder, dockerignore_parse(walk->arena, (const char *)text.data)});
    return true;
}

enum verdict {
    TAKE,
    SEARCH, /* ignored, but something inside may not be */
    IGNORE
};

static enum verdict judge(const struct walk *walk, const char *host_path)
{
    enum verdict verdict = TAKE;
    vec_each(ignore, &walk->ignores) {
        struct strv parts = strv_split(walk->arena, host_path + strlen(ignore->folder), "/");
        if (dockerignore_excludes(&ignore->rules, &parts))
            verdict = MAX(verdict, dockerignore_may_restore(&ignore->rules, &parts) ? SEARCH : IGNORE);
    }
    return verdict;
}

static bool is_never_taken(const struct walk *walk, const struct local_file *file)
{
    const char *name = path_name(file->host_path);
    return text_equal(name, ".git") || text_equal(name, ".cudabox") || strstr(name, TEMPORARY_MARK) ||
           strv_contains(&walk->excluded, file->host_path) ||
           (S_ISDIR(file->status.st_mode) && folder_is_output(walk->arena, file->host_path)) ||
           bundle_is_whole(file->host_path, &file->status);
}

static bool leads_to_excluded(const struct walk *walk, const char *folder)
{
    vec_each(excluded, &walk->excluded)
        if (path_is_within(*excluded, folder))
            return true;
    return false;
}

static bool take(struct walk *walk, struct local_file file, struct error *err)
{
    mode_t mode = file.status.st_mode;
    file.entry.mtime = TAR_CONSTANT_TIME;
    file.entry.mode = S_ISLNK(mode) ? 0777 : S_ISDIR(mode) || (mode & S_IXUSR) ? 0755 : 0644;
    file.entry.type = S_ISLNK(mode) ? TAR_SYMLINK : S_ISDIR(mode) ? TAR_DIRECTORY : TAR_FILE;
    file.entry.size = S_ISREG(mode) ? file.status.st_size : 0;
    file.entry.link = S_ISLNK(mode) ? file_read_link(walk->arena, file.host_path) : nullptr;
    if (S_ISLNK(mode) && !file.entry.link)
        return error_errno(err, errno, "cannot read `%s`", file.host_path);
    if (S_ISLNK(mode) || S_ISDIR(mode) || S_ISREG(mode))
        vec_push(walk->arena, walk->out, file);
    return walk->out->len <= LIMIT_PACKAGE_FILES ||
           error_set(err, ERROR_RECIPE, "there are more than %d files", LIMIT_PACKAGE_FILES);
}

static bool visit(struct walk *walk, const struct local_file *file, struct error *err);

static bool visit_folder(struct walk *walk, const struct local_file *folder, bool is_wanted,
                         struct error *err)
{
    struct strv names = {};
    if (!interrupt_check(err) || !folder_list(walk->arena, folder->host_path, &names, err))
        return false;
    size_t before = walk->out->len;
    /* A folder that only holds what builds write must not make the second build differ from the first. */
    bool holds_output = leads_to_excluded(walk, folder->host_path);
    vec_each(name, &names) {
        struct local_file child = {.entry.path = path_join(walk->arena, folder->entry.path, *name),
                                   .host_path = path_join(walk->arena, folder->host_path, *name)};
        if (lstat(child.host_path, &child.status) != 0)
            return error_errno(err, errno, "cannot read `%s`", child.host_path);
        if (is_never_taken(walk, &child))
            holds_output = true;
        else if (!visit(walk, &child, err))
            return false;
    }
    bool is_top = !*folder->entry.path;
    return walk->out->len > before || !is_wanted || (holds_output && !is_top) || take(walk, *folder, err);
}

static bool visit(struct walk *walk, const struct local_file *file, struct error *err)
{
    enum verdict verdict = judge(walk, file->host_path);
    if (S_ISDIR(file->status.st_mode))
        return verdict == IGNORE || visit_folder(walk, file, verdict == TAKE, err);
    return verdict != TAKE || take(walk, *file, err);
}

bool local_list(struct context *ctx, const struct recipe *recipe, const char *source,
                const struct strv *excluded, struct local_files *out, struct error *err)
{
    struct arena *arena = ctx->arena;
    struct local_file top = {.entry.path = "", .host_path = real_path(arena, source)};
    if (stat(top.host_path, &top.status) != 0) {
        error_set(err, ERROR_RECIPE, "cannot read `%s`: %s", source, strerror(errno));
        return strpbrk(source, "*?~$") &&
               error_hint(err,
                          "`*`, `~` and `$NAME` are not expanded: name one file or folder, and leave out "
                          "parts of a folder with .dockerignore");
    }
    if (!S_ISDIR(top.status.st_mode) && !S_ISREG(top.status.st_mode))
        return error_set(err, ERROR_RECIPE, "`%s` is neither a file nor a folder", source);

    *out = (struct local_files){};
    struct walk walk = {.arena = arena, .out = out};
    strv_add(arena, &walk.excluded, real_path(arena, cache_root(ctx->cache)));
    for (size_t i = 0; excluded && i < excluded->len; i++)
        strv_add(arena, &walk.excluded, real_path(arena, excluded->items[i]));
    if (strv_contains(&walk.excluded, top.host_path))
        return error_set(err, ERROR_RECIPE, "`%s` is the cache, the output folder or a secret", source);
    /* The recipe may hold a token, and an edit of its last step must not make the first run again. */
    if (!recipe->copies)
        strv_add(arena, &walk.excluded, real_path(arena, recipe->path),
                 real_path(arena, lock_path(arena, recipe->path)));

    const char *home = real_path(arena, recipe->folder);
    if ((!recipe->copies && path_is_within(top.host_path, home) && !load_ignore_file(&walk, home, err)) ||
        (!text_equal(top.host_path, home) && !load_ignore_file(&walk, top.host_path, err)) ||
        !visit(&walk, &top, err))
        return false;
    if (out->len)
        return true;
    error_set(err, ERROR_RECIPE, "`%s` is left out by .dockerignore", source);
    return error_hint(err, "add an exception there, on a line that starts with `!`");
}
