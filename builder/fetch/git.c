#include "fetch/git.h"

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/url.h"
#include "fetch/fetcher.h"
#include "format/tar.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct clone {
    struct arena *arena;
    const char *folder;
};

/* The user's settings may say how to reach a server, but not what a checkout holds. */
static bool run_git(const struct clone *clone, const char *const *arguments, struct bytes *output,
                    struct error *err)
{
    static const char *const withheld[] = {"GIT_DIR=*", "GIT_WORK_TREE=*", "GIT_INDEX_FILE=*",
                                           "GIT_OBJECT_DIRECTORY=*", nullptr};
    struct strv argv = {}, env = {};
    strv_add(clone->arena, &argv, "git", "-c", "core.autocrlf=false", "-c", "core.eol=lf", "-c",
             "core.symlinks=true", "-c", "core.attributesFile=/dev/null", "-c", "core.hooksPath=/dev/null",
             "-c", "core.fsmonitor=");
    strv_add_array(clone->arena, &argv, arguments);
    strv_add(clone->arena, &env, "GIT_TERMINAL_PROMPT=0", "GIT_LFS_SKIP_SMUDGE=1");
    for (char **variable = environ; *variable; variable++)
        if (!text_matches_any(*variable, withheld))
            strv_add(clone->arena, &env, *variable);
    struct process_result result;
    if (!process_capture(clone->arena, &(struct process){argv.items, env.items, clone->folder},
                         (struct bytes){}, &result, err))
        return error_hint(err, "install git");
    if (output)
        *output = result.output;
    return result.status == 0 || error_set(err, ERROR_NETWORK, "git %s failed: %s", *arguments,
                                           text_trim(clone->arena, url_scrub(clone->arena, result.errors)));
}

#define git(clone, output, err, ...) run_git(clone, (const char *[]){__VA_ARGS__, nullptr}, output, err)

/* What git prints, or null if it fails or prints nothing. */
static const char *ask_git(const struct clone *clone, const char *const *arguments)
{
    scoped_error struct error unknown = {};
    struct bytes output;
    return run_git(clone, arguments, &output, &unknown) && output.len
               ? text_trim(clone->arena, (const char *)output.data)
               : nullptr;
}

const char *git_version(struct arena *arena, const char *folder)
{
    const char *described =
        ask_git(&(struct clone){arena, folder},
                (const char *[]){"describe", "--tags", "--long", "--match=*[0-9]*", nullptr});
    if (!described)
        return "0";
    const char *tag = described + strcspn(described, "0123456789");
    struct strv numbers = strv_split(arena, arena_copy(arena, tag, strspn(tag, "0123456789.")), ".");
    struct strv parts = strv_split(arena, described, "-"); /* TAG-DISTANCE-gCOMMIT */
    const char *distance = parts.items[parts.len - 2], *release = strv_join(arena, &numbers, ".");
    return text_equal(distance, "0") ? release : arena_printf(arena, "%s.post%s", release, distance);
}

/* The address goes into a private file, since a command line would show its password to other users. */
static bool open_clone(struct fetcher *fetcher, const char *source, struct clone *clone, struct error *err)
{
    struct arena *arena = clone->arena;
    const char *url = text_after(source, GIT_SOURCE);
    struct mirror mirror;
    if (!url_has_scheme(url) || strpbrk(url, "\"\\"))
        return error_set(err, ERROR_RECIPE, "`%s` is not the URL of a repository", url);
    if (!mirror_find(fetcher->mirrors, url, &mirror, err))
        return false;
    if (fetcher->ctx->offline && !mirror.is_local)
        return error_set(err, ERROR_NETWORK, "a git reference cannot be looked up offline");
    const char *settings = arena_printf(
        arena, "[core]\nrepositoryformatversion = 0\n[remote \"origin\"]\nurl = \"%s\"\n", mirror.address);
    return cache_scratch(fetcher->ctx->cache, arena, &clone->folder, err) &&
           git(clone, nullptr, err, "init", "--quiet", "--template=") &&
           file_write(path_join(arena, clone->folder, ".git/config"), text_bytes(settings), 0600, err) &&
           git(clone, nullptr, err, "fetch", "--quiet", "--tags", "--filter=blob:none", "origin",
               "+refs/heads/*:refs/remotes/origin/*");
}

static const char *commit_of(const struct clone *clone, const char *name)
{
    return ask_git(clone, (const char *[]){"rev-parse", "--verify",
                                           arena_printf(clone->arena, "%s^{commit}", name), nullptr});
}

static bool find_commit(const struct clone *clone, const char *ref, const char *as_of, const char **commit,
                        struct error *err)
{
    if (*ref == '-' || strpbrk(ref, ":*^~"))
        return error_set(err, ERROR_RECIPE, "`%s` is not a branch, tag or commit", ref);
    *commit = commit_of(clone, arena_printf(clone->arena, "refs/remotes/origin/%s", ref));
    if (!*commit && (*commit = commit_of(clone, ref)))
        return true;
    if (!*commit &&
        git(clone, nullptr, err, "fetch", "--quiet", "origin", ref)) /* HEAD, or a pull request's */
        *commit = commit_of(clone, "FETCH_HEAD");
    if (!*commit)
        return error_set(err, ERROR_NOT_FOUND, "the repository has no branch, tag or commit `%s`", ref);
    if (as_of)
        *commit = ask_git(clone, (const char *[]){"rev-list", "-1", "--first-parent",
                                                  arena_printf(clone->arena, "--before=%sT23:59:59Z", as_of),
                                                  *commit, nullptr});
    return *commit || error_set(err, ERROR_RECIPE, "`%s` has no commit by %s, the `as_of` date", ref, as_of);
}

static bool archive_file(const struct clone *clone, const char *name, struct writer *out, struct error *err)
{
    const char *path = path_join(clone->arena, clone->folder, name);
    struct stat status;
    if (lstat(path, &status) != 0)
        return error_errno(err, errno, "cannot read `%s`", name);
    struct tar_entry entry = {path_join(clone->arena, "source", name), .type = TAR_FILE,
                              .mode = status.st_mode & S_IXUSR ? 0755 : 0644, .mtime = TAR_CONSTANT_TIME};
    if (S_ISLNK(status.st_mode)) {
        entry.type = TAR_SYMLINK;
        entry.link = file_read_link(clone->arena, path);
        return entry.link ? tar_write_entry(out, &entry, nullptr, err)
                          : error_errno(err, errno, "cannot read `%s`", name);
    }
    if (!S_ISREG(status.st_mode))
        return true;
    scoped_fd int fd = -1;
    if (!file_open(path, &fd, err))
        return false;
    entry.size = (uint64_t)status.st_size;
    scoped_reader struct reader *data = reader_from_file(fd, 0, entry.size);
    return tar_write_entry(out, &entry, data, err);
}

static bool archive_commit(const struct cache *cache, const struct clone *clone, struct download *download,
                           struct error *err)
{
    struct bytes names;
    scoped_new_file struct new_file file = {};
    if (!git(clone, nullptr, err, "checkout", "--quiet", "--detach", download->path) ||
        !git(clone, nullptr, err, "submodule", "update", "--quiet", "--init", "--recursive") ||
        !git(clone, &names, err, "ls-files", "-z", "--recurse-submodules") ||
        !new_file_open(&file, fetch_cache_file(cache, (struct sha256[]){sha256_of(names)}), 0444, err))
        return false;
    scoped_writer struct writer *hasher = sha256_writer(file.writer);
    for (size_t at = 0; at < names.len; at += strlen((const char *)names.data + at) + 1)
        if (!archive_file(clone, (const char *)names.data + at, hasher, err))
            return false;
    if (!tar_write_end(hasher, err))
        return false;
    download->sha256 = sha256_writer_digest(hasher);
    download->size = sha256_writer_size(hasher);
    download->file = fetch_cache_file(cache, &download->sha256);
    return new_file_commit_as(&file, download->file, err) &&
           cache_vouch(cache, download->file, &download->sha256, err);
}

bool git_pin(struct fetcher *fetcher, const char *ref, const char *as_of, struct download *download,
             const char **version, struct error *err)
{
    struct context *ctx = fetcher->ctx;
    scoped_arena struct arena *arena = arena_new();
    struct clone clone = {arena};
    const char *commit;
    ui_step(ctx->ui, "Cloning", "%s", text_after(download->source, GIT_SOURCE));
    if (!cache_hold(ctx->cache, err) || !open_clone(fetcher, download->source, &clone, err) ||
        !find_commit(&clone, ref ?: "HEAD", as_of, &commit, err))
        return false;
    download->path = arena_strdup(ctx->arena, commit);
    if (!archive_commit(ctx->cache, &clone, download, err))
        return false;
    *version = git_version(ctx->arena, clone.folder);
    return true;
}

bool git_download(struct fetcher *fetcher, struct download *download, struct error *err)
{
    struct download found = *download;
    const char *version;
    if (!git_pin(fetcher, download->path, nullptr, &found, &version, err))
        return false;
    download->file = found.file;
    return sha256_equal(&found.sha256, &download->sha256) ||
           error_set(err, ERROR_INTEGRITY, "the files of that commit are not those that were locked");
}
