#include "format/text_file.h"
#include "import/import.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Any file that `init` takes, told apart by its content; or else a tag. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    struct source_file file = {"/nonexistent/paper/packages.txt"};
    struct import import = {arena, "/nonexistent"};
    if (!text_file_decode(arena, file.path, (struct bytes){data, size}, &file.text, &err))
        return 0;
    bool is_tag = import_is_tag(file.text) && !strchr(file.text, '\n');
    if (is_tag ? import_tag(&import, file.text, &err) : import_text(&import, &file, &err))
        json_pretty(arena, import_recipe(&import));
    return 0;
}
