#include "fetch/fetcher.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* Less is converted in a moment, which is not worth a second request. */
#define SMALLEST_FOLLOWED (32 * MIB)
#define OUTLINE_EDGE (512 * KIB)
#define POLL_MICROSECONDS 4000

enum state {
    ARRIVING,
    VERIFIED,
    FAILED
};

struct arrival {
    struct fetcher *fetcher;
    const struct download *download;
    const struct http_request *request;
    int fd, outline;
    atomic_int state;
    struct pool *thread;
};

/* The download only ever appends, so the file's size is how far it has come. */
static bool await_size(struct arrival *self, uint64_t size, struct error *err)
{
    for (struct stat status; self->state != FAILED && fstat(self->fd, &status) == 0;
         usleep(POLL_MICROSECONDS))
        if (self->state == VERIFIED || (uint64_t)status.st_size >= size)
            return true;
    return error_set(err, ERROR_NETWORK, "the download has failed");
}

bool arrival_await(struct arrival *arrival, int *fd, struct error *err)
{
    *fd = arrival->fd;
    return await_size(arrival, UINT64_MAX, err);
}

struct follower {
    struct reader reader;
    struct arrival *arrival;
    struct reader *file;
    uint64_t position;
};

/* It stays a little behind, so that it lends the same parts as a reader of the whole file would. */
static bool fill_follower(struct reader *reader, struct error *err)
{
    struct follower *self = (struct follower *)reader;
    if (!await_size(self->arrival, self->position + MIB, err) ||
        !reader_take(self->file, TO_THE_END, &reader->window, err))
        return false;
    self->position += reader->window.len;
    return true;
}

static void close_follower(struct reader *reader)
{
    reader_release(&((struct follower *)reader)->file);
}

struct reader *arrival_reader(struct arrival *arrival, uint64_t offset, uint64_t length)
{
    struct follower *self = memory_alloc(sizeof *self);
    *self = (struct follower){
        {fill_follower, close_follower}, arrival, reader_from_file(arrival->fd, offset, length), offset};
    return &self->reader;
}

int arrival_outline(const struct arrival *arrival)
{
    return arrival->outline;
}

/* A server that ignores ranges runs into the limit at once. */
static bool fetch_end(const struct arrival *self, struct writer *out, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    uint64_t start = self->download->size - OUTLINE_EDGE;
    struct http_request request = *self->request;
    request.headers = (struct strv){};
    strv_add_array(arena, &request.headers, self->request->headers.items);
    strv_add(arena, &request.headers, arena_printf(arena, "Range: bytes=%ju-", (uintmax_t)start));
    request.sink = out;
    request.limit = OUTLINE_EDGE;
    request.progress = nullptr;
    struct http_response response;
    return (lseek(self->outline, (off_t)start, SEEK_SET) >= 0 || error_errno(err, errno, "cannot seek")) &&
           http_try(self->fetcher->http, arena, &request, &response, err) &&
           http_expect_success(&request, &response, err);
}

static bool follow(void *argument, struct error *err)
{
    struct arrival *self = argument;
    scoped_fd int outline = self->outline = memfd_create("outline", MFD_CLOEXEC);
    scoped_writer struct writer *out = writer_to_fd(outline, "the outline");
    scoped_reader struct reader *start = arrival_reader(self, 0, OUTLINE_EDGE);
    return reader_copy(start, OUTLINE_EDGE, out, err) && fetch_end(self, out, err) &&
           self->download->process_early(self->download, self, err);
}

struct arrival *arrival_begin(struct fetcher *fetcher, struct arena *arena, const struct download *download,
                              const struct http_request *request, int fd)
{
    if (!download->process_early || download->size < SMALLEST_FOLLOWED)
        return nullptr;
    if (++fetcher->arrivals > pool_threads(fetcher->ctx->pool)) {
        fetcher->arrivals--;
        return nullptr;
    }
    /* It mostly waits, so it has a thread of its own and leaves the pool's to the files that are whole. */
    struct arrival *self = arena_make(arena, struct arrival);
    *self = (struct arrival){fetcher, download, request, fd, .thread = pool_new(arena, 1)};
    pool_submit(self->thread, 0, follow, self);
    return self;
}

void arrival_end(struct arrival *arrival, bool is_verified)
{
    if (!arrival)
        return;
    scoped_error struct error left_to_the_ordinary_path = {};
    arrival->state = is_verified ? VERIFIED : FAILED;
    pool_wait(arrival->thread, &left_to_the_ordinary_path);
    arrival->fetcher->arrivals--;
}
