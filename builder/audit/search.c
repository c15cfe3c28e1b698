#include "audit/search.h"

#include "base/path.h"
#include "base/text.h"
#include "image/base.h"

#include <string.h>

/* The loader passes over a file for another processor. */
static struct loaded *try_path(const struct audit *audit, const struct loaded *asker, const char *path)
{
    path = path_join(audit->arena, audit->image->workdir ?: "/", path);
    struct object *object = audit_object(audit, path);
    if (!object || object->facts.machine != elf_machine(audit->image->arch))
        return nullptr;
    struct loaded *found = arena_make(audit->arena, struct loaded);
    *found = (struct loaded){object, path, asker};
    return found;
}

static const char *expand_origin(struct arena *arena, const char *text, const struct loaded *owner)
{
    const char *rest = text_after(text, "$ORIGIN") ?: text_after(text, "${ORIGIN}");
    return rest && owner ? arena_printf(arena, "%s%s", path_parent(arena, owner->path), rest) : text;
}

/* `owner` is the object whose run path `folders` is. */
static struct loaded *try_folders(const struct audit *audit, const struct loaded *asker, const char *folders,
                                  const struct loaded *owner, const char *name)
{
    scoped_arena struct arena *scratch = arena_new();
    struct strv list = strv_split(scratch, folders, ":");
    vec_each(folder, &list) {
        const char *path = path_join(scratch, expand_origin(scratch, *folder, owner), name);
        if (*path == '/' && !tree_find(audit->tree, path))
            continue;
        struct loaded *found = try_path(audit, asker, arena_strdup(audit->arena, path));
        if (found)
            return found;
    }
    return nullptr;
}

/* RPATH is inherited from all that led to the asker, unless it has a RUNPATH. */
static struct loaded *try_rpaths(const struct audit *audit, const struct loaded *asker, const char *name)
{
    if (asker && asker->object->facts.runpath)
        return nullptr;
    for (const struct loaded *owner = asker; owner; owner = owner->parent) {
        const struct elf_facts *facts = &owner->object->facts;
        struct loaded *found =
            facts->rpath && !facts->runpath ? try_folders(audit, asker, facts->rpath, owner, name) : nullptr;
        if (found)
            return found;
    }
    return nullptr;
}

static struct loaded *try_system(const struct audit *audit, const struct loaded *asker, const char *name)
{
    if (asker && asker->object->facts.flags & ELF_NO_DEFAULT_FOLDERS)
        return nullptr;
    const char *cached = map_get(&audit->ld_cache, name);
    struct loaded *found = cached ? try_path(audit, asker, cached) : nullptr;
    if (found)
        return found;
    /* These are compiled into the loader, and differ between Debian's and everyone else's. */
    const char *multiarch = base_multiarch(audit->image->arch), *folders = "/lib64:/usr/lib64:/lib:/usr/lib";
    if (tree_find(audit->tree, path_join(audit->arena, "usr/lib", multiarch)))
        folders = arena_printf(audit->arena, "/lib/%s:/usr/lib/%s:/lib:/usr/lib", multiarch, multiarch);
    return try_folders(audit, asker, folders, nullptr, name);
}

struct loaded *search_library(const struct audit *audit, const struct loaded *asker, const char *name)
{
    if (strchr(name, '/'))
        return try_path(audit, asker, expand_origin(audit->arena, name, asker));
    struct loaded *found = try_rpaths(audit, asker, name);
    if (!found)
        found = try_folders(audit, asker, map_get(&audit->image->env, "LD_LIBRARY_PATH"), nullptr, name);
    if (!found && asker)
        found = try_folders(audit, asker, asker->object->facts.runpath, asker, name);
    return found ?: try_system(audit, asker, name);
}

bool search_finds(const struct audit *audit, const struct object *object)
{
    const struct loaded *found = search_library(audit, nullptr, object->name);
    return found && found->object == object;
}
