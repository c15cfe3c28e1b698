#include "recipe/changes.h"

#include "base/text.h"

struct package_changes changes_between(struct arena *arena, const struct lock *before,
                                       const struct lock *after)
{
    struct package_changes changes = {};
    vec_each(old, &before->packages) {
        const struct package *new = lock_find(after, old->kind, old->name);
        if (!new || !sha256_equal(&old->sha256, &new->sha256) || !text_equal(old->version, new->version) ||
            !text_equal(old->build, new->build))
            vec_push(arena, &changes, (struct package_change){old, new});
    }
    vec_each(new, &after->packages)
        if (!lock_find(before, new->kind, new->name))
            vec_push(arena, &changes, (struct package_change){nullptr, new});
    return changes;
}

const char *change_verb(const struct package_change *change)
{
    return !change->before ? "Added" : !change->after ? "Removed" : "Changed";
}

const char *change_describe(struct arena *arena, const struct package_change *change)
{
    const struct package *old = change->before, *new = change->after;
    if (!old || !new)
        return arena_printf(arena, "%s %s", (old ? old : new)->name, (old ? old : new)->version);
    if (!text_equal(old->version, new->version))
        return arena_printf(arena, "%s %s to %s", old->name, old->version, new->version);
    if (!text_equal(old->build, new->build))
        return arena_printf(arena, "%s %s to build %s", old->name, old->version, new->build);
    return arena_printf(arena, "%s %s to another file", old->name, old->version);
}
