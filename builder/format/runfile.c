#include "format/runfile.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_SCRIPT (1 * MIB)

bool runfile_detect(struct reader *file, bool *is_runfile, struct error *err)
{
    struct bytes nothing;
    if (!reader_take(file, 0, &nothing, err))
        return false;
    *is_runfile = file->window.len >= 2 && memcmp(file->window.data, "#!", 2) == 0;
    return true;
}

/* The number in `prefix"123"`, or 0. */
static uint64_t assigned(const char *line, const char *prefix)
{
    const char *value = text_after(line, prefix);
    if (!value)
        return 0;
    char *end;
    uint64_t number = strtoull(value + (*value == '"'), &end, 10);
    return *end == '"' || *end == '\0' ? number : 0;
}

/* A script finds its own end by `head -n N "$0" | wc -c`. Since makeself 2.4.1, N is the variable `skip`. */
static uint64_t stated_lines(const char *line)
{
    const char *head = strstr(line, "head -n ");
    return head && strstr(head, "wc -c") ? strtoull(head + strlen("head -n "), nullptr, 10)
                                         : assigned(line, "skip=");
}

bool runfile_skip_script(struct reader *file, uint64_t *size, struct error *err)
{
    scoped_buf struct buf line = {};
    uint64_t lines = 0, last_line = 0;
    *size = 0;
    for (size_t taken = 0; taken < LONGEST_SCRIPT; taken++) {
        struct bytes next;
        if (!reader_take(file, 1, &next, err))
            return false;
        if (!next.len)
            break;
        if (*next.data != '\n') {
            buf_add(&line, next.data, 1);
            continue;
        }
        if (line.len) {
            last_line = last_line ?: stated_lines(line.data);
            *size = *size ?: assigned(line.data, "filesizes=");
        }
        line.len = 0;
        if (++lines == last_line && *size)
            return true;
    }
    return error_set(err, ERROR_INTEGRITY,
                     "this script is not a runfile: it does not say where its archive is");
}
