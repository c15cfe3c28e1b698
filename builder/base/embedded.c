#include "base/embedded.h"

#include <string.h>

struct embedded {
    const char *name;
    struct bytes content;
};

/* Written by scripts/embed. A NULL name ends it. */
extern const struct embedded embedded_files[];

struct bytes embedded_file(const char *name)
{
    const struct embedded *file = embedded_files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    return file->content;
}
