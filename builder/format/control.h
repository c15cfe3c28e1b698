/* Debian's control format: stanzas of "Name: value" fields, with blank lines between them. Nothing is copied
 * unless an arena is given. */
#pragma once

#include "base/arena.h"

struct control_field {
    struct bytes name;
    struct bytes value; /* trimmed; continuation lines keep their breaks and indents */
};

/* Takes a field off the front of `text`. At the end of a stanza it takes the blank line and returns false. A
 * line with no colon is a field with no name. */
bool control_next(struct bytes *text, struct control_field *out);
/* Names match in any letter case. */
bool control_is(const struct control_field *field, const char *name);
/* A field of the first stanza, or null. */
const char *control_get(struct arena *arena, struct bytes text, const char *name);
