#include "base/json.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/text.h"

static void release(void *value)
{
    json_decref(value);
}

json_t *json_keep(struct arena *arena, json_t *value)
{
    arena_defer(arena, release, value);
    return value;
}

bool json_parse(struct arena *arena, struct bytes text, const char *name, json_t **out, struct error *err)
{
    json_error_t syntax;
    *out = json_keep(arena, json_loadb((const char *)text.data, text.len, 0, &syntax));
    return *out || error_set(err, ERROR_INTEGRITY, "%s:%d: %s", name, syntax.line, syntax.text);
}

bool json_read_file(struct arena *arena, const char *path, json_t **out, struct error *err)
{
    scoped_arena struct arena *scratch = arena_new();
    struct bytes text;
    return file_read(scratch, path, LIMIT_DOCUMENT_SIZE, &text, err) &&
           json_parse(arena, text, path, out, err);
}

const char *json_pretty(struct arena *arena, const json_t *value)
{
    scoped_free char *text =
        memory_check(json_dumps(value, JSON_INDENT(2) | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)));
    return arena_printf(arena, "%s\n", text);
}

const char *json_compact(struct arena *arena, const json_t *value)
{
    scoped_free char *text = memory_check(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY));
    return arena_strdup(arena, text);
}

bool json_write_file(const char *path, const json_t *value, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    return file_write(path, text_bytes(json_pretty(arena, value)), 0666, err);
}

void json_print(const json_t *value)
{
    scoped_arena struct arena *arena = arena_new();
    fputs(json_pretty(arena, value), stdout);
}

const char *json_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

int64_t json_number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

struct strv json_strings(struct arena *arena, const json_t *object, const char *key)
{
    struct strv strings = {};
    size_t index;
    const json_t *item;
    json_array_foreach(json_object_get(object, key), index, item)
        if (json_is_string(item))
            vec_push(arena, &strings, json_string_value(item));
    return strings;
}

json_t *json_from_strv(const struct strv *strings)
{
    json_t *array = json_array();
    vec_each(text, strings)
        json_array_append_new(array, json_string(*text));
    return array;
}

json_t *json_from_map(const struct map *strings)
{
    json_t *object = json_object();
    map_each(entry, strings)
        json_object_set_new(object, entry->key, json_string(entry->value));
    return object;
}
