#include "remote/transfer.h"

#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "remote/listing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static bool send_data(struct wire *wire, const char *path, uint64_t size, struct error *err)
{
    scoped_fd int fd = -1;
    if (!file_open(path, &fd, err))
        return error_hint(err, "name it in .gitignore to leave it out");
    scoped_reader struct reader *reader = reader_from_file(fd, 0, size);
    for (struct bytes data; reader_take(reader, MIB, &data, err);) {
        if (!wire_send(wire, data.len ? MESSAGE_DATA : MESSAGE_DONE, data, err))
            return false;
        if (!data.len)
            return true;
    }
    return false;
}

bool transfer_send(struct wire *wire, const char *folder, const char *path, uint64_t *stamp,
                   struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    const char *full = path_join(arena, folder, path);
    struct stat status = {};
    *stamp = lstat(full, &status) == 0 ? stamp_of(&status) : STAMP_MISSING;

    scoped_buf struct buf header = {};
    pack_text(&header, path);
    pack_number(&header, *stamp);
    pack_number(&header, status.st_mode);
    pack_text(&header, S_ISLNK(status.st_mode) ? file_read_link(arena, full) : nullptr);
    return wire_send(wire, MESSAGE_FILE, buf_bytes(&header), err) &&
           (!S_ISREG(status.st_mode) || send_data(wire, full, (uint64_t)status.st_size, err));
}

/* The first of the path's parents that exists and is no folder, or null. */
static const char *obstacle(struct arena *arena, const char *folder, const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        const char *parent = arena_copy(arena, path, (size_t)(slash - path));
        if (stamp_at(path_join(arena, folder, parent)) > STAMP_FOLDER)
            return parent;
    }
    return nullptr;
}

static bool receive_data(struct wire *wire, struct writer *out, struct error *err)
{
    for (struct message message; wire_receive(wire, &message, err);) {
        if (message.type != MESSAGE_DATA)
            return message.type == MESSAGE_DONE || wire_garbled(err);
        if (!writer_write(out, message.content.rest.data, message.content.rest.len, err))
            return false;
    }
    return false;
}

bool transfer_receive(struct arena *arena, struct wire *wire, struct unpack *header, const char *folder,
                      struct arrival *out, struct error *err)
{
    out->path = unpack_copy(arena, header);
    out->stamp = unpack_number(header);
    out->mode = (mode_t)unpack_number(header);
    out->link = unpack_copy(arena, header);
    out->place = path_join(arena, folder, out->path);
    if (header->broken || !listing_admits(out->path))
        return wire_garbled(err);
    if (!S_ISREG(out->mode) && !S_ISDIR(out->mode) && !S_ISLNK(out->mode)) {
        out->stamp = STAMP_MISSING;
        return true;
    }
    const char *parent = obstacle(arena, folder, out->path);
    if (parent) {
        error_set(err, ERROR_HOST, "cannot write `%s`, because `%s` is a folder on one side only", out->place,
                  parent);
        return error_hint(err, "rename it, or name it in .gitignore");
    }
    return !S_ISREG(out->mode) ||
           (new_file_open(&out->file, out->place, 0600, err) && receive_data(wire, out->file.writer, err));
}

void arrival_release(struct arrival *arrival)
{
    new_file_release(&arrival->file);
}

bool arrival_is_there(const struct arrival *arrival)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error unreadable = {};
    struct stat status;
    if (lstat(arrival->place, &status) != 0 || (status.st_mode & S_IFMT) != (arrival->mode & S_IFMT))
        return false;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) || text_equal(file_read_link(arena, arrival->place), arrival->link);
    struct sha256 theirs, ours;
    return sha256_of_file(arrival->file.temporary, &theirs, &unreadable) &&
           sha256_of_file(arrival->place, &ours, &unreadable) && sha256_equal(&theirs, &ours);
}

static bool put_file(struct arrival *arrival, const char *place, struct error *err)
{
    /* The kernel's own clock for files moves in ticks, which would lose the order in which they come. */
    struct timespec now[2];
    clock_gettime(CLOCK_REALTIME, &now[0]);
    now[1] = now[0];
    fchmod(arrival->file.fd, arrival->mode & 0777);
    futimens(arrival->file.fd, now);
    return new_file_commit_as(&arrival->file, place, err);
}

bool arrival_put(struct arrival *arrival, const char *place, uint64_t *stamp, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    uint64_t before = stamp_at(place);
    bool in_the_way = before == STAMP_FOLDER ? !S_ISDIR(arrival->mode) : before && !S_ISREG(arrival->mode);
    if (in_the_way && remove(place) != 0)
        return error_errno(err, errno, "cannot replace `%s`", place);

    bool done = S_ISREG(arrival->mode)   ? put_file(arrival, place, err)
                : S_ISDIR(arrival->mode) ? folder_make(place, err)
                                         : folder_make(path_parent(arena, place), err) &&
                                               (symlink(arrival->link, place) == 0 ||
                                                error_errno(err, errno, "cannot create `%s`", place));
    if (done && S_ISDIR(arrival->mode) && before != STAMP_FOLDER)
        chmod(place, (arrival->mode & 0777) | S_IRWXU);
    *stamp = stamp_at(place);
    return done;
}

void transfer_remove(const char *folder, const char *path, uint64_t stamp)
{
    scoped_arena struct arena *arena = arena_new();
    const char *place = path_join(arena, folder, path);
    if (listing_admits(path) && !obstacle(arena, folder, path) && stamp_at(place) == stamp)
        remove(place);
}
