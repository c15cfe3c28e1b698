#include "format/requirements.h"

#include "base/buf.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* Adds a physical line up to its comment, and gives whether the next one continues it. */
static bool add_line(struct buf *joined, const char *line, size_t len)
{
    size_t kept = 0;
    while (kept < len && !(line[kept] == '#' && (kept == 0 || isspace((unsigned char)line[kept - 1]))))
        kept++;
    bool has_comment = kept < len;
    while (kept && isspace((unsigned char)line[kept - 1]))
        kept--;
    bool continues = !has_comment && kept && line[kept - 1] == '\\';
    buf_add(joined, line, kept - continues);
    return continues;
}

struct requirement_lines requirements_split(struct arena *arena, const char *text)
{
    struct requirement_lines lines = {};
    for (const char *at = text; *at;) {
        scoped_buf struct buf joined = {};
        size_t offset = (size_t)(at - text) + strspn(at, " \t");
        for (bool continues = true; continues && *at;) {
            size_t len = strcspn(at, "\n");
            continues = add_line(&joined, at, len);
            at += len + (at[len] == '\n');
        }
        char *line = text_trim(arena, (const char *)buf_bytes(&joined).data);
        for (char *tab = line; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        if (*line)
            vec_push(arena, &lines, (struct requirement_line){line, offset});
    }
    return lines;
}

const char *requirement_option(struct arena *arena, const char *line, char letter, const char *name)
{
    if (letter && line[0] == '-' && line[1] == letter)
        return text_trim(arena, line + 2);
    const char *rest = text_starts_with(line, "--") ? text_after(line + 2, name) : nullptr;
    return rest && (*rest == ' ' || *rest == '=') ? text_trim(arena, rest + 1) : nullptr;
}

const char *requirement_name(struct arena *arena, const char *line)
{
    static const char *const archives[] = {"*.whl", "*.zip", "*.tar.gz", "*.tar.bz2", "*.tgz", nullptr};
    char *name = arena_alloc(arena, strlen(line) + 1), *end = name;
    const char *at = line;
    if (!isalnum((unsigned char)*at))
        return nullptr;
    for (; isalnum((unsigned char)*at) || (*at && strchr("-_.", *at)); at++)
        if (isalnum((unsigned char)*at))
            *end++ = (char)tolower((unsigned char)*at);
        else if (end[-1] != '-')
            *end++ = '-';
    bool is_place = (*at && strchr("/\\:+", *at)) ||
                    text_matches_any(arena_copy(arena, line, (size_t)(at - line)), archives);
    return is_place ? nullptr : name;
}
