#include "recipe/outline.h"

#include "base/limits.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/url.h"
#include "format/text_file.h"

#include <string.h>

#define SPACE " \t\n"

enum {
    EXCERPT_REACH = 60 /* bytes shown on each side of the caret */
};

static bool is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* On a terminal, Chinese, Japanese and Korean characters take two columns. */
static int display_width(const char *text, size_t len)
{
    int width = 0;
    for (const uint8_t *at = (const uint8_t *)text; len--; at++)
        width += !is_continuation((char)*at) + (*at >= 0xe3);
    return width;
}

static const char *excerpt(struct arena *arena, const char *line, size_t column)
{
    char *shown = arena_strdup(arena, url_scrub(arena, arena_copy(arena, line, strcspn(line, "\n"))));
    size_t len = strlen(shown), caret = strlen(url_scrub(arena, arena_copy(arena, line, column)));
    caret = MIN(caret, len);
    size_t start = caret > EXCERPT_REACH ? caret - EXCERPT_REACH : 0, end = MIN(len, caret + EXCERPT_REACH);
    while (start < caret && is_continuation(shown[start]))
        start++;
    while (is_continuation(shown[end]))
        end++;
    for (size_t i = start; i < end; i++)
        if ((unsigned char)shown[i] < ' ')
            shown[i] = ' ';
    return arena_printf(arena, "    %.*s\n    %*s^", (int)(end - start), shown + start,
                        display_width(shown + start, caret - start), "");
}

void outline_record_error(const struct outline *outline, size_t offset, struct error *err, const char *format,
                          ...)
{
    va_list args;
    va_start(args, format);
    scoped_free char *message = memory_vprintf(format, args);
    va_end(args);

    size_t number = 1, column = 1, start = 0;
    for (size_t i = 0; i < offset; i++) {
        column += !is_continuation(outline->text[i]);
        if (outline->text[i] == '\n') {
            number++;
            column = 1;
            start = i + 1;
        }
    }
    error_record(err, ERROR_RECIPE, "%s:%zu:%zu: %s\n%s", outline->name, number, column,
                 url_scrub(outline->arena, message),
                 excerpt(outline->arena, outline->text + start, offset - start));
}

/* The end of the string that starts at `at`, or of its line if it is not closed. */
static const char *skip_string(const char *at)
{
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        if (*at == '\\' && at[1])
            at++;
    return at + (*at == '"');
}

const char *outline_common_slip(const char *at)
{
    static const char curly[] = "this is a curly quote: type a straight one (\")";
    static const char comment[] = "JSON has no comments: remove this one";
    static const char space[] = "this is a special space, as web pages have: type a plain one";
    static const char sign[] = "type this sign as >= or <=";
    static const char dash[] = "this is a long dash: type a plain one (-)";
    static const char wide[] = "this is a full-width mark: type the plain one";
    static const struct {
        const char *mark, *cause;
    } slips[] = {
        {"“", curly},
        {"”", curly},
        {"„", curly},
        {"‘", curly},
        {"’", curly},
        {"//", comment},
        {"/*", comment},
        {"#", comment},
        {"\u00a0", space},
        {"\u200b", space},
        {"\u3000", space},
        {"，", wide},
        {"：", wide},
        {"≥", sign},
        {"≤", sign},
        {"–", dash},
        {"—", dash},
        {"```", "this line is Markdown's, round a block of code: remove it"},
        {"'", "JSON's strings take double quotes (\"), not single ones"},
    };
    for (size_t i = 0; i < ARRAY_LEN(slips); i++)
        if (text_starts_with(at, slips[i].mark))
            return slips[i].cause;
    if (*at != ',')
        return nullptr;
    char next = at[1 + strspn(at + 1, SPACE)];
    return next == '}' || next == ']' ? "JSON allows no trailing comma: remove this one" : nullptr;
}

static bool explain_syntax(const struct outline *outline, const json_error_t *syntax, struct error *err)
{
    const char *text = outline->text, *stop = text + strnlen(text, (size_t)MAX(syntax->position, 0));
    const char *token = text, *previous = text;
    for (const char *at = text; at < stop; at = *at == '"' ? skip_string(at) : at + 1) {
        if (outline_common_slip(at))
            return outline_error(outline, (size_t)(at - text), err, "%s", outline_common_slip(at));
        if (!strchr(SPACE, *at) && (at == text || *at == '"' || strchr(SPACE "\"{}[]:,", at[-1]))) {
            previous = *token == '"' ? token : previous;
            token = at;
        }
    }
    /* A string that a curly quote was meant to close runs on into what follows. */
    const char *curly = strstr(previous, "”");
    if (curly && curly < stop)
        return outline_error(outline, (size_t)(curly - text), err, "%s", outline_common_slip(curly));

    size_t offset = (size_t)(token - text);
    switch (json_error_code(syntax)) {
    case json_error_invalid_utf8:
        return outline_error(outline, offset, err, "this is not UTF-8: save the file in that encoding");
    case json_error_stack_overflow:
        return outline_error(outline, offset, err, "nested deeper than the limit of %d", LIMIT_NESTING);
    case json_error_duplicate_key:
        return outline_error(outline, offset, err, "this key is given twice");
    default:
        break;
    }
    /* jansson quotes the text "near" the fault, which the caret shows better and which may be a secret. */
    const char *near = strstr(syntax->text, " near '");
    bool is_version = *token >= '0' && *token <= '9' && stop > token && stop[-1] == '.';
    outline_record_error(outline, offset, err, "this is not JSON: %.*s",
                         (int)(near ? (size_t)(near - syntax->text) : strlen(syntax->text)), syntax->text);
    return is_version ? error_hint(err, "a version with two dots needs quotes") : false;
}

/* The text is known to be valid and jansson keeps the order of keys, so both can be walked in step. */
struct walk {
    const struct outline *outline;
    const char *at;
};

static size_t next_token(struct walk *walk)
{
    const char *start = walk->at + strspn(walk->at, SPACE ",:]}");
    if (*start == '"')
        walk->at = skip_string(start);
    else
        walk->at = start + (*start == '[' || *start == '{' ? 1 : strcspn(start, SPACE ",]}"));
    return (size_t)(start - walk->outline->text);
}

static bool locate(struct walk *walk, struct item *item, unsigned depth, struct error *err)
{
    struct arena *arena = walk->outline->arena;
    if (item->key)
        item->key_offset = next_token(walk);
    item->offset = next_token(walk);
    if (depth > LIMIT_NESTING)
        return outline_error(walk->outline, item->offset, err, "nested deeper than the limit of %d",
                             LIMIT_NESTING);

    const char *typed = walk->outline->text + item->offset, *key;
    size_t index;
    json_t *child;
    if (json_is_string(item->value))
        item->text = json_string_value(item->value);
    else if (*typed != '[' && *typed != '{')
        item->text = arena_copy(arena, typed, (size_t)(walk->at - typed));
    json_array_foreach(item->value, index, child)
        vec_push(arena, &item->children, (struct item){.value = child});
    json_object_foreach((json_t *)item->value, key, child)
        vec_push(arena, &item->children, (struct item){.value = child, .key = key});

    vec_each(member, &item->children)
        if (!locate(walk, member, depth + 1, err))
            return false;
    return true;
}

bool outline_parse(struct arena *arena, const char *name, struct bytes saved, struct outline *out,
                   struct error *err)
{
    *out = (struct outline){.arena = arena, .name = name};
    if (!text_file_decode(arena, name, saved, &out->text, err))
        return false;
    json_error_t syntax;
    out->root.value = json_keep(arena, json_loads(out->text, JSON_REJECT_DUPLICATES, &syntax));
    if (!out->root.value)
        return explain_syntax(out, &syntax, err);
    return locate(&(struct walk){out, out->text}, &out->root, 1, err);
}
