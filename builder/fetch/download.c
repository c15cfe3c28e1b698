#include "fetch/fetcher.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A download under way. Its file outlives a failure, so that the next try goes on from there. */
struct partial {
    const char *path;
    int fd;
};

const char *fetch_cache_file(const struct cache *cache, const struct sha256 *digest)
{
    return cache_path(cache, "downloads/sha256", digest->hex);
}

static bool is_still_named(const struct partial *partial)
{
    struct stat held, named;
    return fstat(partial->fd, &held) == 0 && stat(partial->path, &named) == 0 && held.st_ino == named.st_ino;
}

/* The other process may have been stopped, or wait for a server that this one does not use. */
static bool has_stalled(const struct partial *partial, struct stat *seen, double *changed_at)
{
    struct stat now;
    if (fstat(partial->fd, &now) == 0 && (now.st_ino != seen->st_ino || now.st_size != seen->st_size)) {
        *seen = now;
        *changed_at = ui_clock();
    }
    return ui_clock() - *changed_at > http_patience();
}

/* Waits until no other process writes the file. Polls, because signals do not reach this thread. */
static bool claim(struct arena *arena, struct partial *partial, struct progress *progress, struct error *err)
{
    if (!folder_make(path_parent(arena, partial->path), err))
        return false;
    struct stat seen = {};
    double changed_at = ui_clock();
    for (bool is_private = false; progress_check(progress, err); usleep(20000)) {
        fd_release(&partial->fd);
        partial->fd = open(partial->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (partial->fd < 0 && (is_private || errno != EACCES))
            return error_errno(err, errno, "cannot create `%s`", partial->path);
        if (is_private)
            return true;
        if (partial->fd >= 0 && flock(partial->fd, LOCK_EX | LOCK_NB) == 0) {
            if (is_still_named(partial))
                return true;
        } else if (errno != EWOULDBLOCK /* another user's file, or no locks here */ ||
                   has_stalled(partial, &seen, &changed_at)) {
            partial->path = arena_printf(arena, "%s" TEMPORARY_MARK "%08x", partial->path, arc4random());
            is_private = true;
        }
    }
    return false;
}

static bool check_content(const struct download *download, const struct writer *hasher, struct error *err)
{
    struct sha256 actual = sha256_writer_digest(hasher);
    return sha256_equal(&actual, &download->sha256) ||
           error_set(err, ERROR_INTEGRITY, "its SHA-256 is %.12s..., not %.12s...", actual.hex,
                     download->sha256.hex);
}

/* Lets the hasher see what is already in the file before anything is written through it. */
struct gate {
    struct writer writer;
    struct writer *next;
};

static bool pass_if_open(struct writer *writer, struct bytes data, struct error *err)
{
    struct writer *next = ((struct gate *)writer)->next;
    return !next || next->write(next, data, err);
}

static bool complete(struct fetcher *fetcher, const struct download *download, struct http_request request,
                     const struct partial *partial, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_writer struct writer *file = writer_to_fd(partial->fd, partial->path);
    struct gate gate = {{.write = pass_if_open}};
    scoped_writer struct writer *hasher = sha256_writer(&gate.writer);
    scoped_reader struct reader *earlier = reader_from_pipe(partial->fd);
    if (!reader_copy(earlier, TO_THE_END, hasher, err))
        return false;
    gate.next = file;
    request.sink = hasher;
    request.skip = sha256_writer_size(hasher);
    request.limit = download->size ?: request.limit ?: LIMIT_PACKAGE_UNPACKED;
    if (request.progress)
        request.progress->done += request.skip;

    struct http_response response;
    if (request.skip < request.limit && !(http_send(fetcher->http, arena, &request, &response, err) &&
                                          (response.status == 416 /* nothing is left to send */ ||
                                           http_expect_success(&request, &response, err))))
        return false;
    return check_content(download, hasher, err);
}

static bool start_over(const struct partial *partial, struct error *err)
{
    return (ftruncate(partial->fd, 0) == 0 && lseek(partial->fd, 0, SEEK_SET) == 0) ||
           error_errno(err, errno, "cannot write `%s`", partial->path);
}

static bool publish(const struct cache *cache, const struct partial *partial, const struct sha256 *digest,
                    struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    const char *file = fetch_cache_file(cache, digest);
    if (!folder_make(path_parent(arena, file), err))
        return false;
    /* A network file system reports a failed write at a close. The lock stays with the original. */
    if (close(dup(partial->fd)) != 0 || rename(partial->path, file) != 0)
        return error_errno(err, errno, "cannot write `%s`", file);
    return cache_vouch(cache, file, digest, err);
}

static bool download_claimed(struct fetcher *fetcher, const struct download *download,
                             const struct http_request *request, const struct partial *partial,
                             struct error *err)
{
    const struct cache *cache = fetcher->ctx->cache;
    if (cache_verify(cache, fetch_cache_file(cache, &download->sha256), &download->sha256)) {
        unlink(partial->path);
        return true;
    }
    scoped_arena struct arena *arena = arena_new();
    struct arrival *arrival = arrival_begin(fetcher, arena, download, request, partial->fd);
    bool is_whole = complete(fetcher, download, *request, partial, err);
    arrival_end(arrival, is_whole);
    /* Wrong bytes may be the fault of an old partial file or of the line, so they get a second, clean try. */
    if (is_whole || (error_catch(err, ERROR_INTEGRITY) && start_over(partial, err) &&
                     complete(fetcher, download, *request, partial, err)))
        return publish(cache, partial, &download->sha256, err);
    if (err->kind == ERROR_INTEGRITY || lseek(partial->fd, 0, SEEK_END) == 0)
        unlink(partial->path);
    return false;
}

bool fetcher_download(struct fetcher *fetcher, const struct download *download,
                      const struct http_request *request, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct partial partial = {cache_path(fetcher->ctx->cache, "downloads/partial", download->sha256.hex), -1};
    bool done = claim(arena, &partial, request->progress, err) &&
                download_claimed(fetcher, download, request, &partial, err);
    fd_release(&partial.fd);
    return done;
}
