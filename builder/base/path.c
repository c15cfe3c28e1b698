#include "base/path.h"

#include "base/text.h"

#include <string.h>

const char *path_join(struct arena *arena, const char *folder, const char *name)
{
    if (!*folder || *name == '/')
        return arena_strdup(arena, name);
    return arena_printf(arena, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
}

const char *path_parent(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? arena_copy(arena, path, (size_t)MAX(slash - path, 1)) : "";
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_in_image(struct arena *arena, const char *path)
{
    char *clean = arena_alloc(arena, strlen(path) + 1), *end = clean;
    for (size_t len; *path; path += len + (path[len] == '/')) {
        len = strcspn(path, "/");
        if (len == 2 && text_starts_with(path, ".."))
            return nullptr;
        if (len == 0 || (len == 1 && *path == '.'))
            continue;
        if (end != clean)
            *end++ = '/';
        end = mempcpy(end, path, len);
    }
    return clean;
}

bool path_is_within(const char *path, const char *folder)
{
    const char *rest = text_after(path, folder);
    return rest && (!*folder || !*rest || *rest == '/');
}

const char *path_relative(struct arena *arena, const char *link, const char *target)
{
    struct strv from = strv_split(arena, path_parent(arena, link), "/"), to = strv_split(arena, target, "/");
    size_t shared = 0;
    while (shared < from.len && shared < to.len && text_equal(from.items[shared], to.items[shared]))
        shared++;
    struct strv steps = {};
    for (size_t i = shared; i < from.len; i++)
        vec_push(arena, &steps, "..");
    for (size_t i = shared; i < to.len; i++)
        vec_push(arena, &steps, to.items[i]);
    return steps.len ? strv_join(arena, &steps, "/") : ".";
}
