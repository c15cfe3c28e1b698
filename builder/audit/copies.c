/* CUDA libraries that are in the image more than once: what that costs, and which copy loads. */
#include "audit/search.h"

#include "base/text.h"

#include <string.h>

#define COSTLY 50000000

static const char *use_of(const struct audit *audit, const struct object *copy)
{
    struct strv uses = {};
    const struct object *user = copy->needed_first;
    if (user && user->role == ROLE_FRAMEWORK) {
        const char *package = user->path + strlen(user->site_packages) + 1;
        strv_add(audit->arena, &uses,
                 arena_printf(audit->arena, "loads in %.*s", (int)strcspn(package, "/"), package));
    }
    if (search_finds(audit, copy))
        strv_add(audit->arena, &uses, "loads by default");
    return uses.len ? strv_join(audit->arena, &uses, ", ") : "not on the loader's path";
}

static uint64_t report_family(const struct audit *audit, struct check *check, const char *family,
                              const struct objects *copies)
{
    struct arena *arena = audit->arena;
    struct strv places = {};
    uint64_t total = 0, largest = 0;
    vec_each(copy, copies) {
        total += (*copy)->size;
        largest = MAX(largest, (*copy)->size);
        strv_add(arena, &places, arena_printf(arena, "%s (%s)", (*copy)->path, use_of(audit, *copy)));
    }
    check_report(audit, check, SEVERITY_NOTE, "copies", family, copies->items[0]->path,
                 arena_printf(arena, "%s is present %zu times, which costs %s: %s", family, copies->len,
                              text_size(arena, total - largest), strv_join(arena, &places, "; ")),
                 nullptr);
    return total - largest;
}

static bool is_hard_link_to_any(const struct audit *audit, const struct object *object,
                                const struct objects *others)
{
    vec_each(other, others)
        if (node_file(tree_find(audit->tree, (*other)->path)) ==
            node_file(tree_find(audit->tree, object->path)))
            return true;
    return false;
}

void check_copies(const struct audit *audit, struct check *check)
{
    struct arena *arena = audit->arena;
    struct map families = {};
    vec_each(object, &audit->objects) {
        if ((*object)->role != ROLE_CUDA)
            continue;
        const char *family = arena_copy(arena, (*object)->name, strcspn((*object)->name, "."));
        struct objects *copies = map_get(&families, family) ?: arena_make(arena, struct objects);
        map_put(arena, &families, family, copies);
        if (!is_hard_link_to_any(audit, *object, copies))
            vec_push(arena, copies, *object);
    }

    uint64_t cost = 0;
    struct strv names = {};
    map_each(family, &families)
        if (((const struct objects *)family->value)->len > 1) {
            cost += report_family(audit, check, family->key, family->value);
            strv_add(arena, &names, family->key);
        }
    if (cost > COSTLY)
        check_report(
            audit, check, SEVERITY_ADVICE, "copies", "cost", nullptr,
            arena_printf(arena, "second copies of %s cost %s", strv_join(arena, &names, ", "),
                         text_size(arena, cost)),
            audit->toolkit && version_field(audit->toolkit->version, 0) < 12
                ? "with `toolkit_from` set to \"nvidia\", the toolkit has only the `components` that you name"
                : "leave out of `components` and `cudnn` what only Python uses");
    if (!families.entries.len)
        check->skipped = "the image has no CUDA library";
    check->detail =
        cost ? arena_printf(arena, "second copies of CUDA libraries cost %s", text_size(arena, cost))
             : "each CUDA library is present once";
}
