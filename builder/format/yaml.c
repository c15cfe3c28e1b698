#include "format/yaml.h"

#include "base/limits.h"
#include "base/memory.h"
#include "base/text.h"

#include <string.h>
#include <yaml.h>

#define scoped_event __attribute__((cleanup(yaml_event_delete)))

enum {
    MOST_YAML_BYTES = 16 * MIB,
    MOST_ALIASED_BYTES = 16 * MIB, /* of text that aliases may stand for, in all */
    BYTES_PER_NODE = 16,
    LONGEST_EXCERPT = 200,
};

struct anchor {
    json_t *value;
    size_t weight;
    unsigned height;
};

struct reading {
    struct arena *arena;
    yaml_parser_t parser;
    struct bytes text;
    const char *name;
    struct map anchors;
    size_t weight, aliased; /* roughly, the bytes so far with aliases expanded, and the aliases' share */
    unsigned deepest;       /* within the node being read */
};

static bool fail_at(const struct reading *in, yaml_mark_t mark, const char *problem, struct error *err)
{
    const char *line = arena_copy(in->arena, in->text.data, in->text.len);
    line += text_starts_with(line, "\xef\xbb\xbf") ? 3 : 0;
    for (size_t i = 0; i < mark.line && *line; i++) {
        line += strcspn(line, "\n");
        line += *line == '\n';
    }
    int len = (int)MIN(strcspn(line, "\r\n"), LONGEST_EXCERPT);
    if (in->parser.encoding != YAML_UTF8_ENCODING || mark.column > (size_t)len || memmem(line, len, "://", 3))
        return error_set(err, ERROR_RECIPE, "%s:%zu: %s", in->name, mark.line + 1,
                         problem); /* a URL may hold a secret */
    return error_set(err, ERROR_RECIPE, "%s:%zu: %s\n    %.*s\n    %*s^", in->name, mark.line + 1, problem,
                     len, line, (int)mark.column, "");
}

static bool next_event(struct reading *in, yaml_event_t *event, struct error *err)
{
    yaml_event_delete(event);
    if (yaml_parser_parse(&in->parser, event))
        return true;
    const char *problem = in->parser.problem ? in->parser.problem : "this is not YAML";
    if (in->parser.error == YAML_READER_ERROR)
        return error_set(err, ERROR_RECIPE, "%s: %s at byte %zu; save the file as UTF-8", in->name, problem,
                         in->parser.problem_offset);
    yaml_mark_t mark = in->parser.problem_mark;
    if (mark.index < in->text.len && in->text.data[mark.index] == '\t')
        problem = "a tab is used for indentation, where YAML allows only spaces";
    return fail_at(in, mark, problem, err);
}

static bool read_node(struct reading *in, const yaml_event_t *start, unsigned depth, json_t **out,
                      struct error *err);

static json_t *read_scalar(struct reading *in, const yaml_event_t *event)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", nullptr};
    const char *text = (const char *)event->data.scalar.value;
    in->weight += event->data.scalar.length;
    if (event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && text_matches_any(text, nulls))
        return json_null();
    return json_keep(in->arena, memory_check(json_string_nocheck(text)));
}

static bool read_sequence(struct reading *in, unsigned depth, json_t *array, struct error *err)
{
    scoped_event yaml_event_t event = {};
    while (next_event(in, &event, err)) {
        if (event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        json_t *item;
        if (!read_node(in, &event, depth + 1, &item, err))
            return false;
        json_array_append(array, item);
    }
    return false;
}

/* `<<` takes one mapping or a list of them. */
static void apply_merge(json_t *object)
{
    json_auto_t *merged = json_incref(json_object_get(object, "<<"));
    json_object_del(object, "<<");
    json_object_update_missing(object, merged);
    size_t index;
    json_t *item;
    json_array_foreach(merged, index, item)
        json_object_update_missing(object, item);
}

static bool read_mapping(struct reading *in, unsigned depth, json_t *object, struct error *err)
{
    scoped_event yaml_event_t event = {};
    while (next_event(in, &event, err)) {
        if (event.type == YAML_MAPPING_END_EVENT) {
            apply_merge(object);
            return true;
        }
        json_t *key, *value;
        if (!read_node(in, &event, depth + 1, &key, err))
            return false;
        const char *name = json_string_value(key);
        if (!name)
            return fail_at(in, event.start_mark, "a key must be text", err);
        if (json_object_get(object, name))
            return fail_at(in, event.start_mark, "this key is given twice", err);
        if (!next_event(in, &event, err) || !read_node(in, &event, depth + 1, &value, err))
            return false;
        json_object_set_nocheck(object, name, value);
    }
    return false;
}

static bool read_alias(struct reading *in, const yaml_event_t *event, unsigned depth, json_t **out,
                       struct error *err)
{
    const struct anchor *anchor = map_get(&in->anchors, (const char *)event->data.alias.anchor);
    if (!anchor)
        return fail_at(in, event->start_mark, "this alias names no earlier anchor", err);
    in->weight += anchor->weight;
    in->aliased += anchor->weight;
    in->deepest = MAX(in->deepest, depth + anchor->height);
    *out = anchor->value;
    return (in->aliased <= MOST_ALIASED_BYTES && in->deepest <= LIMIT_NESTING) ||
           fail_at(in, event->start_mark, "aliases make the document too large or too deep", err);
}

static bool read_node(struct reading *in, const yaml_event_t *start, unsigned depth, json_t **out,
                      struct error *err)
{
    if (depth > LIMIT_NESTING)
        return fail_at(in, start->start_mark, "lists and mappings are nested too deeply", err);
    if (start->type == YAML_ALIAS_EVENT)
        return read_alias(in, start, depth, out, err);

    size_t weight_before = in->weight;
    unsigned deepest_before = in->deepest;
    in->weight += BYTES_PER_NODE;
    in->deepest = depth;
    const yaml_char_t *label;
    bool done = true;
    if (start->type == YAML_SEQUENCE_START_EVENT) {
        label = start->data.sequence_start.anchor;
        *out = json_keep(in->arena, json_array());
        done = read_sequence(in, depth, *out, err);
    } else if (start->type == YAML_MAPPING_START_EVENT) {
        label = start->data.mapping_start.anchor;
        *out = json_keep(in->arena, json_object());
        done = read_mapping(in, depth, *out, err);
    } else {
        label = start->data.scalar.anchor;
        *out = read_scalar(in, start);
    }
    if (label) {
        struct anchor *anchor = arena_make(in->arena, struct anchor);
        *anchor = (struct anchor){*out, in->weight - weight_before, in->deepest - depth};
        map_put(in->arena, &in->anchors, arena_strdup(in->arena, (const char *)label), anchor);
    }
    in->deepest = MAX(in->deepest, deepest_before);
    return done;
}

static bool read_document(struct reading *in, json_t **out, struct error *err)
{
    scoped_event yaml_event_t event = {};
    do {
        if (!next_event(in, &event, err))
            return false;
    } while (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT);
    *out = json_null();
    if (event.type == YAML_STREAM_END_EVENT)
        return true;
    /* Wrongly indented text after the root shows only when the next document is looked for. */
    return read_node(in, &event, 0, out, err) && next_event(in, &event, err) && next_event(in, &event, err);
}

bool yaml_parse(struct arena *arena, struct bytes text, const char *name, json_t **out, struct error *err)
{
    if (text.len > MOST_YAML_BYTES)
        return error_set(err, ERROR_RECIPE, "%s is larger than %s", name, text_size(arena, MOST_YAML_BYTES));
    scoped_arena struct arena *scratch = arena_new();
    struct reading in = {.arena = scratch, .text = text.len ? text : text_bytes(""), .name = name};
    if (!yaml_parser_initialize(&in.parser))
        abort();
    yaml_parser_set_input_string(&in.parser, in.text.data, in.text.len);
    bool done = read_document(&in, out, err);
    yaml_parser_delete(&in.parser);
    if (done)
        json_keep(arena, json_incref(*out));
    return done;
}
