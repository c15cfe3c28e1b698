#include "recipe/licence.h"

#include "base/embedded.h"
#include "base/text.h"

struct licence_rules licence_rules_load(struct arena *arena)
{
    const json_t *table = embedded_json(arena, "licences.json");
    return (struct licence_rules){json_strings(arena, table, "restricted"),
                                  json_strings(arena, table, "redistributable")};
}

bool licence_allows_sharing(struct arena *arena, const struct licence_rules *rules,
                            const struct package *package)
{
    if (package->kind == PACKAGE_NVIDIA)
        return false;
    const char *licence = json_text(package->details, "license");
    const char *subject =
        text_lower(arena, arena_printf(arena, "%s %s", package->name, licence ? licence : ""));
    return !text_matches_any(subject, rules->restricted.items) ||
           (package->kind == PACKAGE_CONDA && text_matches_any(package->name, rules->redistributable.items));
}
