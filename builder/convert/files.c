#include "convert/files.h"

#include "base/file.h"
#include "base/pack.h"
#include "base/path.h"
#include "convert/local.h"
#include "piece/writer.h"

#define NANOSECONDS 1000000000LL

static int64_t nanoseconds(struct timespec time)
{
    return time.tv_sec * NANOSECONDS + time.tv_nsec;
}

/* A key from the files' stamps, so that a build in which nothing changed reads none of them. */
static struct sha256 key_of(const struct local_files *files, enum codec codec)
{
    scoped_buf struct buf stamps = {};
    vec_each(file, files) {
        pack_text(&stamps, file->entry.path);
        pack_text(&stamps, file->host_path);
        const uint64_t numbers[] = {file->status.st_mode, file->status.st_ino, file->entry.size,
                                    nanoseconds(file->status.st_mtim), nanoseconds(file->status.st_ctim)};
        buf_add(&stamps, numbers, sizeof numbers);
    }
    return piece_key(codec, "files %s", sha256_of(buf_bytes(&stamps)).hex);
}

static bool add_file(struct piece_writer *writer, const struct local_file *file, struct error *err)
{
    file_outwait_tick(&file->status);
    scoped_fd int fd = -1;
    if (!file_open(file->host_path, &fd, err))
        return false;
    scoped_reader struct reader *data = reader_from_file(fd, 0, file->entry.size);
    bool added = piece_add(writer, &file->entry, data, err);

    struct stat after;
    if (fstat(fd, &after) == 0 && nanoseconds(after.st_mtim) != nanoseconds(file->status.st_mtim)) {
        error_set(err, ERROR_HOST, "`%s` changed while it was being read", file->host_path);
        return error_hint(err, "build again once nothing writes to it, or name it in .dockerignore");
    }
    return added;
}

static bool produce(struct piece_writer *writer, void *state, struct error *err)
{
    const struct local_files *files = state;
    scoped_arena struct arena *arena = arena_new();
    struct strv paths = {};
    vec_each(file, files)
        strv_add(arena, &paths, file->entry.path);
    if (!piece_announce(writer, &paths, err))
        return false;
    vec_each(file, files)
        if (!(file->entry.type == TAR_FILE ? add_file(writer, file, err)
                                           : piece_add(writer, &file->entry, nullptr, err)))
            return false;
    return true;
}

static bool is_within_any(struct arena *arena, const char *path, const struct strv *folders, bool *met)
{
    bool is_within = false;
    vec_each(folder, folders) {
        const char *clean = path_in_image(arena, *folder);
        if (!clean || !path_is_within(path, clean))
            continue;
        is_within = true;
        if (met)
            met[folder - folders->items] = true;
    }
    return is_within;
}

/* Notes in `met` which of `only` have selected something. */
static struct local_files place(struct arena *arena, const struct local_files *found, const char *destination,
                                const struct files_selection *selection, bool *met)
{
    struct local_files placed = {};
    vec_each(file, found) {
        const char *path = *file->entry.path ? path_join(arena, destination, file->entry.path) : destination;
        file->entry.path = path;
        if (*path && (!selection->only || is_within_any(arena, path, selection->only, met)) &&
            !is_within_any(arena, path, &selection->except, nullptr))
            vec_push(arena, &placed, *file);
    }
    return placed;
}

bool files_convert(struct context *ctx, const struct recipe *recipe, const struct files_selection *selection,
                   enum codec codec, struct pieces *out, struct error *err)
{
    struct arena *arena = ctx->arena;
    const struct strv *only = selection->only;
    bool *met = arena_array(arena, bool, only ? only->len : 0);
    struct strv destinations = map_sorted_keys(arena, &recipe->files);
    vec_each(destination, &destinations) {
        struct local_files found;
        if (!local_list(ctx, recipe, map_get(&recipe->files, *destination), &selection->excluded_host_paths,
                        &found, err))
            return error_context(err, "reading `files`");
        struct local_files files = place(arena, &found, *destination, selection, met);
        if (!files.len)
            continue;
        const struct piece_order order = {.key = key_of(&files, codec),
                                          .name = arena_printf(arena, "files /%s", *destination),
                                          .codec = codec,
                                          .produce = produce,
                                          .state = &files};
        const struct piece *piece;
        if (!piece_make(ctx, &order, &piece, err))
            return error_context(err, "reading `files`");
        vec_push(arena, out, piece);
    }
    for (size_t i = 0; only && i < only->len; i++) {
        if (!met[i]) {
            error_set(err, ERROR_RECIPE, "the input `%s` is not among the recipe's `files`", only->items[i]);
            return error_hint(err, "name inputs by their paths in the image");
        }
    }
    return true;
}
