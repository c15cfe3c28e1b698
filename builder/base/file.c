#include "base/file.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

void fd_release(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_open(const char *path, int *fd, struct error *err)
{
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    return *fd >= 0 || error_errno(err, errno, "cannot open `%s`", path);
}

bool file_read(struct arena *arena, const char *path, size_t limit, struct bytes *out, struct error *err)
{
    scoped_fd int fd = -1;
    if (!file_open(path, &fd, err))
        return false;
    scoped_reader struct reader *reader = reader_from_pipe(fd);
    scoped_buf struct buf content = {};
    if (!reader_read_all(reader, limit, &content, err))
        return error_context(err, "reading `%s`", path);
    *out = buf_to_bytes(&content, arena);
    return true;
}

bool file_copy_to(const char *path, struct writer *out, struct error *err)
{
    scoped_fd int fd = -1;
    if (!file_open(path, &fd, err))
        return false;
    scoped_reader struct reader *reader = reader_from_pipe(fd);
    return reader_copy(reader, TO_THE_END, out, err) || error_context(err, "reading `%s`", path);
}

bool file_write(const char *path, struct bytes content, mode_t mode, struct error *err)
{
    scoped_new_file struct new_file file = {};
    return new_file_open(&file, path, mode, err) &&
           writer_write(file.writer, content.data, content.len, err) && new_file_commit(&file, err);
}

bool file_link(const char *from, const char *to, struct error *err)
{
    if (linkat(AT_FDCWD, from, AT_FDCWD, to, AT_SYMLINK_FOLLOW) == 0)
        return true;
    scoped_fd int fd = -1;
    struct stat status;
    if (!file_open(from, &fd, err))
        return false;
    if (fstat(fd, &status) != 0)
        return error_errno(err, errno, "cannot read `%s`", from);
    scoped_new_file struct new_file copy = {};
    return new_file_open(&copy, to, status.st_mode & 0777, err) &&
           new_file_append(&copy, fd, 0, (uint64_t)status.st_size, err) && new_file_commit(&copy, err);
}

const char *file_absolute(struct arena *arena, const char *path)
{
    scoped_free char *here = getcwd(nullptr, 0);
    return path_join(arena, here ? here : "", path);
}

const char *file_real_path(struct arena *arena, const char *path)
{
    scoped_free char *real = realpath(path, nullptr);
    return arena_strdup(arena, real);
}

const char *file_in_home(struct arena *arena, enum home_folder folder, const char *name)
{
    static const struct {
        const char *variable, *usual;
    } folders[] = {
        [HOME_CACHE] = {"XDG_CACHE_HOME", ".cache"},
        [HOME_CONFIG] = {"XDG_CONFIG_HOME", ".config"},
        [HOME_DATA] = {"XDG_DATA_HOME", ".local/share"},
        [HOME_STATE] = {"XDG_STATE_HOME", ".local/state"},
    };
    const char *chosen = getenv(folders[folder].variable), *home = getenv("HOME");
    if (chosen && *chosen == '/')
        return path_join(arena, chosen, name);
    return home && *home ? path_join(arena, path_join(arena, home, folders[folder].usual), name) : nullptr;
}

const char *file_stamp(struct arena *arena, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return nullptr;
    return arena_printf(arena, "%jd@%jd.%09ld", (intmax_t)status.st_size, (intmax_t)status.st_mtim.tv_sec,
                        status.st_mtim.tv_nsec);
}

static bool make_parent(const char *path, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    return folder_make(path_parent(arena, path), err);
}

void file_outwait_tick(const struct stat *status)
{
    const int64_t second = 1000000000, tick = status->st_ctim.tv_nsec ? second / 100 : second;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t age = (now.tv_sec - status->st_ctim.tv_sec) * second + now.tv_nsec - status->st_ctim.tv_nsec;
    if (age > 0 && age < tick)
        nanosleep(&(struct timespec){.tv_nsec = tick - age}, nullptr);
}

const char *file_read_link(struct arena *arena, const char *path)
{
    char text[PATH_MAX];
    ssize_t len = readlink(path, text, sizeof text);
    return len < 0 ? nullptr : arena_copy(arena, text, (size_t)len);
}

bool file_lock(const char *path, int operation, int *fd, struct error *err)
{
    if (!make_parent(path, err))
        return false;
    *fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (*fd < 0)
        return error_errno(err, errno, "cannot create `%s`", path);
    while (flock(*fd, operation) != 0) {
        /* Some cluster file systems have no locks. Writes are atomic all the same, so work is only repeated.
         */
        if (errno == ENOSYS || errno == ENOLCK || errno == EOPNOTSUPP)
            return true;
        if (errno != EINTR)
            return error_errno(err, errno, "cannot lock `%s`", path);
        if (!interrupt_check(err))
            return false;
    }
    return true;
}

bool folder_make(const char *path, struct error *err)
{
    if (!*path || mkdir(path, 0777) == 0 || errno == EEXIST)
        return true;
    if (errno == ENOENT) {
        if (!make_parent(path, err))
            return false;
        if (mkdir(path, 0777) == 0 || errno == EEXIST)
            return true;
    }
    return error_errno(err, errno, "cannot create the folder `%s`", path);
}

bool folder_open(const char *path, int *fd, struct error *err)
{
    *fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return *fd >= 0 || error_errno(err, errno, "cannot open the folder `%s`", path);
}

bool folder_publish(const char *scratch, const char *folder, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    return folder_make(path_parent(arena, folder), err) &&
           (rename(scratch, folder) == 0 || errno == ENOTEMPTY || errno == EEXIST ||
            error_errno(err, errno, "cannot create `%s`", folder));
}

bool folder_list(struct arena *arena, const char *path, struct strv *names, struct error *err)
{
    DIR *folder = opendir(path);
    if (!folder)
        return error_errno(err, errno, "cannot open the folder `%s`", path);
    *names = (struct strv){};
    for (const struct dirent *entry; (errno = 0, entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            vec_push(arena, names, arena_strdup(arena, entry->d_name));
    int failure = errno;
    closedir(folder);
    strv_sort(names);
    return !failure || error_errno(err, failure, "cannot read the folder `%s`", path);
}

bool folder_remove(const char *path, struct error *err)
{
    FTS *walk =
        memory_check(fts_open((char *[]){(char *)path, nullptr}, FTS_PHYSICAL | FTS_NOCHDIR, nullptr));
    bool removed = true;
    for (const FTSENT *entry; removed && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_D)
            chmod(entry->fts_path, 0700);
        else if (remove(entry->fts_path) != 0 && errno != ENOENT)
            removed = error_errno(err, errno, "cannot remove `%s`", entry->fts_path);
    fts_close(walk);
    return removed;
}

bool new_file_open(struct new_file *file, const char *path, mode_t mode, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    const char *folder = path_parent(arena, path);
    if (!folder_make(folder, err))
        return false;
    const char *temporary =
        path_join(arena, folder, arena_printf(arena, TEMPORARY_MARK "%08x%08x", arc4random(), arc4random()));
    file->fd = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file->fd < 0)
        return error_errno(err, errno, "cannot create `%s`", path);
    file->path = memory_check(strdup(path));
    file->temporary = memory_check(strdup(temporary));
    file->writer = writer_to_fd(file->fd, file->path);
    return true;
}

bool new_file_append(struct new_file *file, int fd, uint64_t offset, uint64_t length, struct error *err)
{
    for (off_t from = (off_t)offset; length;) {
        if (!interrupt_check(err))
            return false;
        ssize_t copied = copy_file_range(fd, &from, file->fd, nullptr, MIN(length, 64 * MIB), 0);
        if (copied <= 0) { /* across file systems, or a real fault, which the plain copy then names */
            scoped_reader struct reader *rest = reader_from_file(fd, (uint64_t)from, length);
            return reader_copy(rest, length, file->writer, err);
        }
        length -= (size_t)copied;
    }
    return true;
}

bool new_file_commit_as(struct new_file *file, const char *path, struct error *err)
{
    int closed = close(file->fd);
    file->fd = -1;
    if (closed != 0 || rename(file->temporary, path) != 0)
        return error_errno(err, errno, "cannot write `%s`", path);
    free(file->temporary);
    file->temporary = nullptr;
    return true;
}

bool new_file_commit(struct new_file *file, struct error *err)
{
    return new_file_commit_as(file, file->path, err);
}

void new_file_release(struct new_file *file)
{
    if (file->temporary) {
        fd_release(&file->fd);
        unlink(file->temporary);
    }
    writer_release(&file->writer);
    free(file->temporary);
    free(file->path);
    *file = (struct new_file){};
}
