/* What pasting from a web page, or saving in a legacy encoding, does to a file that was meant well. */
#include "base/text.h"
#include "import/readers.h"
#include "recipe/outline.h"

#include <ctype.h>
#include <string.h>

#define NO_BREAK_SPACE "\u00a0"
#define ZERO_WIDTH_SPACE "\u200b"

bool import_refuse(struct import *import, const struct source_file *file, size_t offset, const char *problem,
                   struct error *err)
{
    struct outline outline = {import->arena, file->path, file->text};
    return outline_error(&outline, offset, err, "%s", problem);
}

/* A no-break space between two words is text; anywhere else it stood for a plain one. */
static char *with_plain_spaces(struct arena *arena, const char *text)
{
    char *plain = arena_alloc(arena, strlen(text) + 1), *end = plain;
    for (const char *at = text; *at;) {
        const char *after_space = text_after(at, NO_BREAK_SPACE);
        if (text_starts_with(at, ZERO_WIDTH_SPACE)) {
            at += strlen(ZERO_WIDTH_SPACE);
        } else if (after_space &&
                   !(end > plain && isalpha((uint8_t)end[-1]) && isalpha((uint8_t)*after_space))) {
            *end++ = ' ';
            at = after_space;
        } else {
            *end++ = *at++;
        }
    }
    return plain;
}

static bool starts_comment(const char *text, const char *at)
{
    return *at == '#' && (at == text || isspace((uint8_t)at[-1]));
}

/* Nothing is read from comments or from the exporting machine's `prefix`, so their encoding cannot matter. */
static void mask_unread_text(char *text)
{
    bool is_unread = false;
    for (char *at = text; *at; at++) {
        is_unread =
            *at != '\n' && (is_unread || starts_comment(text, at) || text_starts_with(at, "prefix: "));
        if (is_unread && (uint8_t)*at > 0x7f)
            *at = '?';
    }
}

/* Where a word starts, these are never meant. Within one they may be part of a path or a value. */
static const char *slip_at(const char *text, const char *at)
{
    bool starts_word = at == text || strchr(" \t\n[", at[-1]);
    if (starts_word && text_starts_with(at, "//") &&
        (isspace((uint8_t)at[2]) || at == text || at[-1] == '\n'))
        return "a comment starts with `#`";
    const char *before = at;
    while (before > text && before[-1] == ' ')
        before--;
    bool starts_value = before == text || strchr("\n-:[,", before[-1]);
    return starts_word && starts_value && ((uint8_t)*at > 0x7f || *at == '`') ? outline_common_slip(at)
                                                                              : nullptr;
}

bool import_tidy(struct import *import, struct source_file *file, struct error *err)
{
    char *text = with_plain_spaces(import->arena, file->text);
    json_auto_t *as_utf8 = json_string(text);
    if (!as_utf8)
        mask_unread_text(text);
    file->text = text;
    for (const char *at = text; *at; at++) {
        if (starts_comment(text, at))
            at += strcspn(at, "\n") - 1;
        else if (*at != ' ' && slip_at(text, at))
            return import_refuse(import, file, (size_t)(at - text), slip_at(text, at), err);
    }
    return true;
}

const char *import_without_v(struct arena *arena, const char *spec)
{
    size_t name = strcspn(spec, " =<>~!@;"), start = name + strspn(spec + name, " =<>~!");
    if (start == name || tolower((uint8_t)spec[start]) != 'v' || !isdigit((uint8_t)spec[start + 1]))
        return spec;
    return arena_printf(arena, "%.*s%s", (int)start, spec, spec + start + 1);
}
