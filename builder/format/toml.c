#include "format/toml.h"

#include "base/limits.h"
#include "base/text.h"

#include <string.h>

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

struct parser {
    struct arena *arena;
    const char *at;
    unsigned depth;
};

static char peek(struct parser *parser)
{
    while (*(parser->at += strspn(parser->at, " \t\r\n")) == '#')
        parser->at += strcspn(parser->at, "\n");
    return *parser->at;
}

static bool take(struct parser *parser, char wanted)
{
    bool found = peek(parser) == wanted;
    parser->at += found;
    return found;
}

/* Functions that read a value give a new reference, or null for bad syntax. */
static json_t *read_string(struct parser *parser)
{
    const char *start = parser->at, *end = start + 1;
    while (*end && *end != *start)
        end += *start == '"' && *end == '\\' && end[1] ? 2 : 1;
    if (!*end)
        return nullptr;
    parser->at = end + 1;
    return *start == '"' ? json_loadb(start, (size_t)(parser->at - start), JSON_DECODE_ANY, nullptr)
                         : json_stringn(start + 1, (size_t)(end - start - 1));
}

static json_t *read_bare(struct parser *parser)
{
    const char *start = parser->at;
    size_t len = strspn(start, KEY_CHARACTERS ":.+");
    parser->at += len;
    json_t *typed = json_loadb(start, len, JSON_DECODE_ANY, nullptr);
    return typed || !len ? typed : json_stringn(start, len);
}

static const char *read_key(struct parser *parser)
{
    if (peek(parser) == '"' || *parser->at == '\'')
        return json_string_value(json_keep(parser->arena, read_string(parser)));
    size_t len = strspn(parser->at, KEY_CHARACTERS);
    parser->at += len;
    return len ? arena_copy(parser->arena, parser->at - len, len) : nullptr;
}

/* With `table` null, reads a value. Otherwise reads "key = value" into the table, and gives `true`. */
// NOLINTNEXTLINE(misc-no-recursion)
static json_t *read_item(struct parser *parser, json_t *table)
{
    if (table) {
        const char *key = read_key(parser);
        return key && take(parser, '=') && json_object_set_new(table, key, read_item(parser, nullptr)) == 0
                   ? json_true()
                   : nullptr;
    }
    char first = peek(parser);
    if (first != '[' && first != '{')
        return first == '"' || first == '\'' ? read_string(parser) : read_bare(parser);
    if (++parser->depth > LIMIT_NESTING)
        return nullptr;
    parser->at++;
    json_auto_t *list = first == '[' ? json_array() : json_object();
    char last = first == '[' ? ']' : '}';
    while (!take(parser, last)) {
        bool added = first == '[' ? json_array_append_new(list, read_item(parser, nullptr)) == 0
                                  : read_item(parser, list) != nullptr;
        if (!added || (!take(parser, ',') && peek(parser) != last))
            return nullptr;
    }
    parser->depth--;
    return json_incref(list);
}

/* What follows "[": gives the table that the header opens. A list of tables stands for its last. */
static json_t *read_header(struct parser *parser, json_t *table)
{
    bool is_list = take(parser, '[');
    for (unsigned depth = 0; json_is_object(table) && depth < LIMIT_NESTING; depth++) {
        const char *key = read_key(parser);
        if (!key)
            return nullptr;
        bool is_last = !take(parser, '.');
        if (!json_object_get(table, key))
            json_object_set_new(table, key, is_last && is_list ? json_array() : json_object());
        table = json_object_get(table, key);
        if (is_last && is_list && json_array_append_new(table, json_object()) != 0)
            return nullptr;
        if (json_is_array(table))
            table = json_array_get(table, json_array_size(table) - 1);
        if (is_last)
            return take(parser, ']') && (!is_list || take(parser, ']')) && json_is_object(table) ? table
                                                                                                 : nullptr;
    }
    return nullptr;
}

bool toml_parse(struct arena *arena, const char *text, json_t **out, struct error *err)
{
    struct parser parser = {arena, text};
    json_t *table = *out = json_keep(arena, json_object());
    while (table && peek(&parser)) {
        if (take(&parser, '['))
            table = read_header(&parser, *out);
        else if (!read_item(&parser, table))
            table = nullptr;
    }
    return table || error_set(err, ERROR_INTEGRITY, "invalid TOML at byte %zu", (size_t)(parser.at - text));
}
