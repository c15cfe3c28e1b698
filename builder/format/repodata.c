#include "format/repodata.h"

#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

/* Whatever is read next lies whole in the window, which ends with a NUL. So the parser needs no bounds
 * checks, and ends its strings in place. */
struct parser {
    struct reader *source;
    struct arena *arena;
    struct buf window;
    char *at;
    uint64_t offset; /* of the window in the stream */
    bool ended;
    struct error *err;
    struct conda_record record;
    bool (*visit)(void *state, const struct conda_record *record, struct error *err);
    void *state;
};

static size_t bytes_left(const struct parser *parser)
{
    return (size_t)(parser->window.data + parser->window.len - parser->at);
}

static bool refill(struct parser *parser)
{
    struct buf *window = &parser->window;
    size_t left = bytes_left(parser);
    if (parser->ended || left >= LIMIT_RECORD_SIZE)
        return true;
    parser->offset += window->len - left;
    memmove(window->data, parser->at, left);
    window->len = left;
    while (!parser->ended && window->len < 8 * LIMIT_RECORD_SIZE) {
        struct bytes more;
        if (!reader_take(parser->source, LIMIT_RECORD_SIZE, &more, parser->err))
            return false;
        buf_add(window, more.data, more.len);
        parser->ended = !more.len;
    }
    window->data[window->len] = '\0';
    parser->at = window->data;
    return parser->offset <= LIMIT_INDEX_SIZE ||
           error_set(parser->err, ERROR_INTEGRITY, "it is larger than the limit of %d GiB",
                     (int)(LIMIT_INDEX_SIZE / GIB));
}

static bool fail(struct parser *parser, const char *wanted)
{
    uint64_t offset = parser->offset + (uint64_t)(parser->at - parser->window.data);
    if (!parser->ended && !bytes_left(parser))
        return error_set(parser->err, ERROR_INTEGRITY,
                         "the record before byte %" PRIu64 " is larger than the limit of %zu KiB", offset,
                         LIMIT_RECORD_SIZE / KIB);
    return error_set(parser->err, ERROR_INTEGRITY, "it is not repodata: expected %s at byte %" PRIu64, wanted,
                     offset);
}

static char peek(struct parser *parser)
{
    while (*parser->at == ' ' || *parser->at == '\n' || *parser->at == '\t' || *parser->at == '\r')
        parser->at++;
    return *parser->at;
}

static bool take(struct parser *parser, char wanted)
{
    bool found = peek(parser) == wanted;
    parser->at += found;
    return found;
}

static bool expect(struct parser *parser, char wanted)
{
    return take(parser, wanted) || fail(parser, (char[]){'`', wanted, '`', '\0'});
}

/* Moves past the string that starts here. */
static bool skip_string(struct parser *parser, bool *has_escapes)
{
    if (!expect(parser, '"'))
        return false;
    while (*(parser->at += strcspn(parser->at, "\"\\")) == '\\') {
        *has_escapes = true;
        parser->at += parser->at[1] ? 2 : 1;
    }
    return expect(parser, '"');
}

static bool read_string(struct parser *parser, const char **out)
{
    peek(parser);
    char *start = parser->at;
    bool has_escapes = false;
    if (!skip_string(parser, &has_escapes))
        return false;
    *out = start + 1;
    if (!has_escapes) {
        parser->at[-1] = '\0';
        return true;
    }
    json_auto_t *decoded = json_loadb(start, (size_t)(parser->at - start), JSON_DECODE_ANY, nullptr);
    if (!decoded)
        return fail(parser, "a valid string");
    memcpy(start + 1, json_string_value(decoded), json_string_length(decoded) + 1); /* never longer */
    return true;
}

/* Counts brackets and looks no closer. Only `may_refill` allows a value that is larger than the window. */
static bool skip_value(struct parser *parser, bool may_refill)
{
    size_t depth = 0;
    do {
        if (may_refill && !refill(parser))
            return false;
        bool has_escapes = false;
        char next = peek(parser);
        if (next == '"') {
            if (!skip_string(parser, &has_escapes))
                return false;
        } else if (next == '{' || next == '[') {
            parser->at++;
            depth++;
        } else if (next && strchr("}],:", next) && depth) {
            parser->at++;
            depth -= next == '}' || next == ']';
        } else {
            size_t len = strspn(parser->at, "0123456789+-.Eaeflnrstu");
            if (!len)
                return fail(parser, "a value");
            parser->at += len;
        }
    } while (depth);
    return true;
}

/* These three leave `out` as it is for a value of another type, such as null. */
static bool read_text(struct parser *parser, const char **out)
{
    return peek(parser) == '"' ? read_string(parser, out) : skip_value(parser, false);
}

static bool read_number(struct parser *parser, uint64_t *out)
{
    if (peek(parser) >= '0' && *parser->at <= '9')
        *out = MIN(strtoull(parser->at, nullptr, 10), (uint64_t)INT64_MAX);
    return skip_value(parser, false);
}

static bool read_list(struct parser *parser, struct strv *out)
{
    if (!take(parser, '['))
        return skip_value(parser, false);
    if (take(parser, ']'))
        return true;
    do {
        const char *item = nullptr;
        if (!read_string(parser, &item))
            return false;
        vec_push(parser->arena, out, item);
    } while (take(parser, ','));
    return expect(parser, ']');
}

/* Rewrites the member in place as key:value, which leaves room for a NUL. */
static bool keep_member(struct parser *parser, char *key)
{
    peek(parser);
    const char *value = parser->at;
    if (!skip_value(parser, false))
        return false;
    size_t key_len = strlen(key), value_len = (size_t)(parser->at - value);
    char *member = memmove(key - 1, key, key_len);
    member[key_len] = ':';
    memmove(member + key_len + 1, value, value_len);
    member[key_len + 1 + value_len] = '\0';
    vec_push(parser->arena, &parser->record.others, member);
    return true;
}

static bool read_field(struct parser *parser, const char *key)
{
    struct conda_record *record = &parser->record;
#define IS(name) (key[0] == (name)[0] && strcmp(key, name) == 0)
    if (IS("name") || IS("version") || IS("build"))
        return read_text(parser, IS("name")    ? &record->name
                                 : IS("build") ? &record->build
                                               : &record->version);
    if (IS("sha256") || IS("md5"))
        return read_text(parser, IS("md5") ? &record->md5 : &record->sha256);
    if (IS("depends") || IS("constrains"))
        return read_list(parser, IS("depends") ? &record->depends : &record->constrains);
    if (IS("build_number") || IS("size"))
        return read_number(parser, IS("size") ? &record->size : &record->build_number);
    if (IS("timestamp"))
        return read_number(parser, &record->timestamp);
    if (IS("track_features"))
        return read_text(parser, &record->track_features);
    if (IS("license") || IS("noarch") || IS("python_site_packages_path"))
        return keep_member(parser, (char *)key);
#undef IS
    return skip_value(parser, false);
}

/* Calls `read_value` after each key. */
static bool read_object(struct parser *parser, bool may_refill,
                        bool (*read_value)(struct parser *parser, const char *key))
{
    if (!expect(parser, '{'))
        return false;
    if (take(parser, '}'))
        return true;
    do {
        const char *key = nullptr;
        if ((may_refill && !refill(parser)) || !read_string(parser, &key) || !expect(parser, ':') ||
            !read_value(parser, key))
            return false;
    } while (take(parser, ','));
    return expect(parser, '}');
}

static struct strv emptied(struct strv list)
{
    list.len = 0;
    return list;
}

static bool read_record(struct parser *parser, const char *file)
{
    const uint64_t last_second = 253402300799; /* of the year 9999; old records count in seconds */
    struct conda_record *record = &parser->record;
    *record = (struct conda_record){.file = file,
                                    .depends = emptied(record->depends),
                                    .constrains = emptied(record->constrains),
                                    .others = emptied(record->others)};
    if (!read_object(parser, false, read_field))
        return false;
    if (!record->name || !record->version || !record->build)
        return fail(parser, "a name, a version and a build in the record that ends");
    if (record->timestamp <= last_second)
        record->timestamp *= 1000;
    return parser->visit(parser->state, record, parser->err);
}

static bool read_section(struct parser *parser, const char *key)
{
    bool has_records = text_equal(key, "packages") || text_equal(key, "packages.conda");
    return has_records && peek(parser) == '{' ? read_object(parser, true, read_record)
                                              : skip_value(parser, true);
}

bool repodata_read(struct reader *source,
                   bool (*visit)(void *state, const struct conda_record *record, struct error *err),
                   void *state, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct parser parser = {.source = source, .arena = arena, .err = err, .visit = visit, .state = state};
    parser.at = buf_reserve(&parser.window, 1);
    bool done = refill(&parser) && read_object(&parser, true, read_section);
    buf_release(&parser.window);
    return done;
}
