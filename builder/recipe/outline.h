/* JSON that a person typed. jansson parses it; the outline adds where each value stands and how it was spelt,
 * so that errors can point at it and 12.0 is not 12. */
#pragma once

#include "base/json.h"

struct item {
    const json_t *value;
    const char *key;  /* Null unless it is an object's member */
    const char *text; /* a string's content, or another scalar as typed; null for arrays and objects */
    size_t key_offset, offset; /* in the outline's text */
    struct items {
        struct item *items;
        size_t len, cap;
    } children;
};

struct outline {
    struct arena *arena;
    const char *name, *text;
    struct item root;
};

/* Errors are ERROR_RECIPE, and name the usual causes: curly quotes, a comment, a trailing comma. */
bool outline_parse(struct arena *arena, const char *name, struct bytes saved, struct outline *out,
                   struct error *err);

/* What is wrong at `at`, outside any string, if it is something that people often paste or type. Else null.
 */
const char *outline_common_slip(const char *at);

/* Records "NAME:LINE:COLUMN: message", the line and a caret under `offset`, all without credentials. */
void outline_record_error(const struct outline *outline, size_t offset, struct error *err, const char *format,
                          ...) PRINTF_LIKE(4, 5);
#define outline_error(...) (outline_record_error(__VA_ARGS__), error_false())
