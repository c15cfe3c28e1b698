#include "assemble/order.h"

#include <string.h>

struct ordering {
    struct arena *arena;
    const struct packages *packages;
    const struct pieces *pieces;
    struct map waiting; /* name → package; null once it is placed */
    struct pieces ordered;
};

static void place(struct ordering *ordering, const struct package *package)
{
    if (!package)
        return;
    map_put(ordering->arena, &ordering->waiting, package->name, nullptr);
    struct strv depends = json_strings(ordering->arena, package->details, "depends");
    vec_each(spec, &depends)
        place(ordering, map_get_slice(&ordering->waiting, *spec, strcspn(*spec, " <>=!~[(:;")));
    vec_push(ordering->arena, &ordering->ordered,
             ordering->pieces->items[package - ordering->packages->items]);
}

struct pieces order_pieces(struct arena *arena, const struct packages *packages, const struct pieces *pieces,
                           enum package_kind first, enum package_kind last)
{
    struct ordering ordering = {arena, packages, pieces};
    for (enum package_kind kind = first; kind <= last; kind++) {
        ordering.waiting = (struct map){};
        vec_each(package, packages)
            if (package->kind == kind)
                map_put(arena, &ordering.waiting, package->name, package);
        map_each(entry, &ordering.waiting)
            place(&ordering, entry->value);
    }
    return ordering.ordered;
}
