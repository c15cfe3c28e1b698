#include "piece/store.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

const char *store_path(const struct cache *cache, const struct piece *piece)
{
    scoped_buf struct buf name = {};
    buf_printf(&name, "%.32s%.32s", piece->key.hex, piece->diff_id.hex);
    return cache_path(cache, "files", name.data);
}

const char *store_name(struct arena *arena, size_t index)
{
    return arena_printf(arena, "%zu", index);
}

bool store_is_intact(const struct cache *cache, const struct piece *piece)
{
    scoped_arena struct arena *arena = arena_new();
    const char *store = store_path(cache, piece);
    scoped_fd int fd = open(store, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (size_t i = 0; fd >= 0 && i < piece->entries.len; i++) {
        const struct tar_entry *file = &piece->entries.items[i].header;
        struct stat status;
        if (file->type == TAR_FILE &&
            (fstatat(fd, store_name(arena, i), &status, 0) != 0 || (uint64_t)status.st_size != file->size ||
             status.st_mtime != file->mtime))
            return false;
    }
    return cache_touch(store);
}

bool store_publish(const struct cache *cache, const struct piece *piece, const char *scratch,
                   struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    const char *store = store_path(cache, piece), *damaged;
    if (file_exists(store) && !store_is_intact(cache, piece) && cache_scratch(cache, arena, &damaged, err))
        rename(store, damaged);
    return folder_publish(scratch, store, err);
}

bool store_create(int folder, const char *name, const struct tar_entry *entry, int *fd, struct error *err)
{
    *fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return *fd >= 0 || error_errno(err, errno, "cannot create `%s`", entry->path);
}

bool store_close(int *fd, const struct tar_entry *entry, struct error *err)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = entry->mtime}};
    if (fchmod(*fd, (entry->mode & 0777) | S_IRUSR) != 0 || futimens(*fd, times) != 0)
        return error_errno(err, errno, "cannot write `%s`", entry->path);
    int closed = close(*fd);
    *fd = -1;
    return closed == 0 || error_errno(err, errno, "cannot write `%s`", entry->path);
}
