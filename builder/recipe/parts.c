#include "recipe/parts.h"

#include "base/embedded.h"
#include "base/text.h"

struct part part_load(struct arena *arena, const char *name)
{
    const json_t *row = json_object_get(json_object_get(embedded_json(arena, "nvidia.json"), "parts"), name);
    return (struct part){
        .name = name,
        .from = json_text(row, "from"),
        .archives = json_strings(arena, row, "archives"),
        .needs = json_strings(arena, row, "needs"),
        .files = json_strings(arena, row, "files"),
        .except = json_strings(arena, row, "except"),
        .programs = json_strings(arena, row, "programs"),
    };
}

static bool matches(const char *path, const struct strv *patterns)
{
    return patterns->len && text_matches_any(path, patterns->items);
}

bool part_has_file(const struct part *part, const char *path)
{
    return matches(path, &part->files) && !matches(path, &part->except);
}

bool part_has_program(const struct part *part, const char *path)
{
    return matches(path, &part->programs);
}
