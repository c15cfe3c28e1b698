#include "base/embedded.h"

#include "base/memory.h"

#include <string.h>

struct bytes embedded_file(const char *name)
{
    const struct embedded *file = embedded_files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    return file->content;
}

json_t *embedded_json(struct arena *arena, const char *name)
{
    struct bytes text = embedded_file(name);
    return json_keep(arena, memory_check(json_loadb((const char *)text.data, text.len, 0, nullptr)));
}
