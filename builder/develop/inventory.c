#include "develop/inventory.h"

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>

#define INVENTORY ".inventory"

/* Each item is "SIZE TIME PATH", and ends with a NUL. */
static bool list(const char *root, const char *folder, struct buf *items, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct strv names = {};
    if (!folder_list(arena, path_join(arena, root, folder), &names, err))
        return false;
    vec_each(name, &names) {
        const char *path = path_join(arena, folder, *name), *host_path = path_join(arena, root, path);
        struct stat status;
        if (text_equal(*name, "__pycache__") || text_equal(path, INVENTORY))
            continue;
        if (lstat(host_path, &status) != 0)
            return error_errno(err, errno, "cannot read `%s`", host_path);
        if (!S_ISDIR(status.st_mode)) {
            buf_printf(items, "%jd %jd %s", (intmax_t)status.st_size, (intmax_t)status.st_mtime, path);
            buf_add_zeros(items, 1);
        } else if (!list(root, path, items, err)) {
            return false;
        }
    }
    return true;
}

static struct strv split(struct arena *arena, struct bytes items)
{
    struct strv lines = {};
    for (size_t at = 0; at < items.len; at += strlen((const char *)items.data + at) + 1)
        vec_push(arena, &lines, (const char *)items.data + at);
    return lines;
}

bool inventory_write(const char *folder, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_buf struct buf items = {};
    return list(folder, "", &items, err) &&
           file_write(path_join(arena, folder, INVENTORY), buf_bytes(&items), 0644, err);
}

bool inventory_changes(struct arena *arena, const char *folder, struct strv *paths, struct error *err)
{
    scoped_buf struct buf items = {};
    struct bytes recorded = {};
    if ((!file_read(arena, path_join(arena, folder, INVENTORY), GIB, &recorded, err) &&
         !error_catch(err, ERROR_NOT_FOUND)) ||
        !list(folder, "", &items, err))
        return false;
    struct map known = {};
    struct strv before = split(arena, recorded), now = split(arena, buf_to_bytes(&items, arena));
    vec_each(item, &before)
        map_put(arena, &known, *item, *item);
    vec_each(item, &now)
        if (!map_get(&known, *item))
            vec_push(arena, paths, strchr(strchr(*item, ' ') + 1, ' ') + 1);
    return true;
}
