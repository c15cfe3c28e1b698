#include "format/control.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const uint8_t *after_line(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *newline = memchr(at, '\n', end - at);
    return newline ? newline + 1 : end;
}

static struct bytes trimmed(const uint8_t *start, const uint8_t *end)
{
    while (start < end && isspace(*start))
        start++;
    while (start < end && isspace(end[-1]))
        end--;
    return (struct bytes){start, end - start};
}

bool control_next(struct bytes *text, struct control_field *out)
{
    if (!text->len)
        return false;
    const uint8_t *start = text->data, *end = start + text->len, *next = after_line(start, end);
    const uint8_t *colon = memchr(start, ':', next - start);
    bool is_blank = *start == '\n';
    while (!is_blank && next < end && (*next == ' ' || *next == '\t'))
        next = after_line(next, end);

    *text = (struct bytes){next, end - next};
    *out =
        (struct control_field){{start, colon ? colon - start : 0}, trimmed(colon ? colon + 1 : start, next)};
    return !is_blank;
}

bool control_is(const struct control_field *field, const char *name)
{
    return field->name.len == strlen(name) &&
           strncasecmp((const char *)field->name.data, name, field->name.len) == 0;
}

const char *control_get(struct arena *arena, struct bytes text, const char *name)
{
    struct control_field field;
    while (control_next(&text, &field))
        if (control_is(&field, name))
            return arena_copy(arena, field.value.data, field.value.len);
    return nullptr;
}
