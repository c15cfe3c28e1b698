#include "inspect/why.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

const char *why_name(struct arena *arena, const char *text)
{
    const char *after_channel = strstr(text, "::");
    char *name = text_lower(arena, text_trim(arena, after_channel ? after_channel + 2 : text)), *at = name;
    for (; isalnum((unsigned char)*at) || (*at && strchr("._+-", *at)); at++)
        if (*at == '_' || *at == '.')
            *at = '-';
    *at = '\0';
    return name;
}

/* Wheels may depend on what conda installed, but Debian's names are a world apart. */
static const char *key_of(struct arena *arena, const struct package *from, const char *text)
{
    return arena_printf(arena, "%d %s", from->kind == PACKAGE_DEB, why_name(arena, text));
}

/* From the key of a name to the `struct packages` that depend on it. */
static struct map index_dependants(struct arena *arena, const struct lock *lock)
{
    struct map dependants = {};
    vec_each(package, &lock->packages) {
        struct strv depends = json_strings(arena, package->details, "depends");
        vec_each(dependency, &depends) {
            struct strv alternatives =
                strv_split(arena, *dependency, package->kind == PACKAGE_DEB ? "|" : "");
            vec_each(alternative, &alternatives) {
                const char *key = key_of(arena, package, *alternative);
                if (!map_get(&dependants, key))
                    map_put(arena, &dependants, key, arena_make(arena, struct packages));
                struct packages *list = map_get(&dependants, key);
                vec_push(arena, list, *package);
            }
        }
    }
    return dependants;
}

static struct packages dependants_of(struct arena *arena, const struct map *dependants,
                                     const struct package *package)
{
    struct packages all = {};
    struct map listed = {};
    struct strv names = json_strings(arena, package->details, "provides");
    strv_add(arena, &names, package->name);
    vec_each(name, &names) {
        const struct packages *some = map_get(dependants, key_of(arena, package, *name));
        if (some)
            vec_each(dependant, some)
                if (!map_get(&listed, dependant->name)) {
                    map_put(arena, &listed, dependant->name, dependant);
                    vec_push(arena, &all, *dependant);
                }
    }
    return all;
}

const char *why_requested(struct arena *arena, const struct recipe *recipe, const struct package *package)
{
    if (!recipe || package->kind == PACKAGE_NVIDIA)
        return nullptr;
    const char *key = package->kind == PACKAGE_DEB ? "apt" : package->kind == PACKAGE_CONDA ? "conda" : "pip";
    struct strv items = json_strings(arena, recipe->document, key);
    const char *name = why_name(arena, package->name);
    vec_each(item, &items)
        if (text_equal(why_name(arena, *item), name))
            return *item;
    return nullptr;
}

/* Null if it is there only for the packages that depend on it. */
static const char *own_reason(struct arena *arena, const struct lock *lock, const struct recipe *recipe,
                              const struct package *package, bool is_last)
{
    const char *item = why_requested(arena, recipe, package);
    if (item)
        return arena_printf(arena, "the recipe asks for `%s`", item);
    if (!is_last && !json_is_true(json_object_get(package->details, "essential")))
        return nullptr;
    if (package->kind == PACKAGE_DEB)
        return arena_printf(arena, "the base `%s` has it", lock->target.base);
    if (package->kind >= PACKAGE_WHEEL)
        return "the recipe's `pip` brings it";
    return arena_printf(arena, "toolkit %s brings it, with the recipe's cuDNN and components",
                        lock->target.toolkit);
}

struct visit {
    const struct package *package;
    size_t from; /* the visit to the package that this one needs */
};

struct why why_explain(struct arena *arena, const struct lock *lock, const struct recipe *recipe,
                       const struct package *package)
{
    struct map dependants = index_dependants(arena, lock), seen = {};
    struct why why = {package, .needed_by = dependants_of(arena, &dependants, package)};
    VEC(struct visit) queue = {};
    vec_push(arena, &queue, (struct visit){package});
    map_put(arena, &seen, package->name, package);

    size_t at = 0;
    for (;; at++) {
        const struct package *current = queue.items[at].package;
        struct packages above = dependants_of(arena, &dependants, current);
        vec_each(next, &above)
            if (!map_get(&seen, next->name)) {
                map_put(arena, &seen, next->name, next);
                vec_push(arena, &queue, (struct visit){next, at});
            }
        why.reason = own_reason(arena, lock, recipe, current, !above.len || at + 1 == queue.len);
        if (why.reason)
            break;
    }
    for (; at; at = queue.items[at].from)
        vec_push(arena, &why.chain, *queue.items[at].package);
    vec_push(arena, &why.chain, *package);
    return why;
}
