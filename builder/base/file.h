/* The host's files and folders. What is written appears whole or not at all. */
#pragma once

#include "base/stream.h"
#include "base/vec.h"

#include <sys/stat.h>

#define OWN_PROGRAM "/proc/self/exe"

#define scoped_fd __attribute__((cleanup(fd_release)))
/* Closes if >= 0, and keeps errno. */
void fd_release(int *fd);

bool file_exists(const char *path);
bool file_open(const char *path, int *fd, struct error *err);
/* Reads a whole file or pipe of at most `limit` bytes. A NUL follows the result. */
bool file_read(struct arena *arena, const char *path, size_t limit, struct bytes *out, struct error *err);
bool file_copy_to(const char *path, struct writer *out, struct error *err);
/* Replaces `path` in one step, making its folder if needed. The umask applies to `mode`. */
bool file_write(const char *path, struct bytes content, mode_t mode, struct error *err);
/* Makes `to` a hard link to `from`, or a copy across file systems. For files that nobody writes again. */
bool file_link(const char *from, const char *to, struct error *err);
/* Against the current folder, without resolving links. */
const char *file_absolute(struct arena *arena, const char *path);
/* With every link resolved, or null with errno set. */
const char *file_real_path(struct arena *arena, const char *path);

enum home_folder {
    HOME_CACHE,
    HOME_CONFIG,
    HOME_DATA,
    HOME_STATE
};

/* `name` in one of the user's XDG folders, or null if there is none. */
const char *file_in_home(struct arena *arena, enum home_folder folder, const char *name);

/* Size and modification time: a file with the same stamp is taken to be unchanged. Null if it is missing. */
const char *file_stamp(struct arena *arena, const char *path);

/* File times move in ticks, so a file that changed within this one could change again and keep its times.
 * This waits until it cannot. */
void file_outwait_tick(const struct stat *status);
/* What a symbolic link holds, or null with errno set. */
const char *file_read_link(struct arena *arena, const char *path);

/* Takes a flock (LOCK_SH or LOCK_EX) on `path`, creating it, and waits for it. Closing `*fd` releases it. */
bool file_lock(const char *path, int operation, int *fd, struct error *err);

/* With its parents. */
bool folder_make(const char *path, struct error *err);
/* For use with openat and its kind. */
bool folder_open(const char *path, int *fd, struct error *err);
/* Renames `scratch`. If another process has filled `folder` first, that stays. */
bool folder_publish(const char *scratch, const char *folder, struct error *err);
/* The names in a folder, sorted. */
bool folder_list(struct arena *arena, const char *path, struct strv *names, struct error *err);
/* Removes a file or a whole tree, read-only folders too, following no link. A missing path is no error. */
bool folder_remove(const char *path, struct error *err);

/* A file written under a temporary name beside `path`, and removed unless it is committed. */
struct new_file {
    struct writer *writer; /* unbuffered, at the descriptor's offset */
    int fd;
    char *path, *temporary;
};

/* In the name of everything temporary, so that what a killed process left can be told and removed. */
#define TEMPORARY_MARK ".cudabox-tmp-"
#define scoped_new_file __attribute__((cleanup(new_file_release)))

/* Start from `{}`. */
bool new_file_open(struct new_file *file, const char *path, mode_t mode, struct error *err);
/* Appends a range of another file inside the kernel, sharing its blocks where the file system can. */
bool new_file_append(struct new_file *file, int fd, uint64_t offset, uint64_t length, struct error *err);
bool new_file_commit(struct new_file *file, struct error *err);
/* For a file whose name depends on its content. */
bool new_file_commit_as(struct new_file *file, const char *path, struct error *err);
void new_file_release(struct new_file *file);
