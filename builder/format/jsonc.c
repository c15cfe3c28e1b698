#include "format/jsonc.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

#define SPACE " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define DEFAULT_INDENT "    "

struct editor {
    struct arena *arena;
    const char *text;
    const char *bare;  /* the same with spaces for its comments */
    const char *plain; /* and for its trailing commas, which leaves JSON */
    size_t len;
    const char *indent, *newline;
    struct buf *out;
    size_t copied; /* how much of `text` is dealt with */
    struct strv *kept;
};

struct span {
    size_t start, end;
    const json_t *value;
};

/* `text` is at the opening quote. */
static size_t string_length(const char *text)
{
    size_t len = 1;
    while (text[len] && text[len] != '"')
        len += text[len] == '\\' && text[len + 1] ? 2 : 1;
    return len + (text[len] != '\0');
}

static size_t comment_length(const char *text)
{
    if (text_starts_with(text, "//"))
        return strcspn(text, "\r\n");
    const char *end = text_starts_with(text, "/*") ? strstr(text + 2, "*/") : nullptr;
    return end ? (size_t)(end - text) + 2 : 0;
}

static char *without_comments(struct arena *arena, struct bytes text)
{
    char *bare = arena_copy(arena, text.data, text.len);
    if (text_starts_with(bare, BYTE_ORDER_MARK))
        memset(bare, ' ', strlen(BYTE_ORDER_MARK));
    for (char *at = bare; *at;) {
        size_t comment = comment_length(at);
        if (!comment && *at == '/')
            break; /* not JSON, as the parser will say */
        for (size_t i = 0; i < comment; i++)
            at[i] = at[i] == '\n' ? '\n' : ' ';
        at += *at == '"' ? string_length(at) : MAX(comment, 1);
    }
    return bare;
}

static char *without_trailing_commas(struct arena *arena, const char *bare, size_t len)
{
    char *plain = arena_copy(arena, bare, len), last = '[';
    for (char *at = plain; *(at += strspn(at, SPACE)); at += *at == '"' ? string_length(at) : 1) {
        if (*at == ',' && !strchr("[{", last) && strspn(at + 1 + strspn(at + 1, SPACE), "]}"))
            *at = ' ';
        last = *at;
    }
    return plain;
}

static size_t skip(const struct editor *self, size_t at)
{
    return at + strspn(self->plain + at, SPACE ",:");
}

static struct span read_value(const struct editor *self, size_t at)
{
    json_error_t end;
    json_t *value =
        json_loadb(self->plain + at, self->len - at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &end);
    return (struct span){at, at + (size_t)end.position, json_keep(self->arena, value)};
}

static void copy_until(struct editor *self, size_t at)
{
    buf_add(self->out, self->text + self->copied, at - self->copied);
    self->copied = at;
}

static void start_line(const struct editor *self, size_t depth)
{
    buf_add_text(self->out, self->newline);
    while (depth--)
        buf_add_text(self->out, self->indent);
}

static void write_value(const struct editor *self, const json_t *value, size_t depth)
{
    scoped_free char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_INDENT(1));
    for (const char *line = text; line;) {
        size_t nesting = strspn(line, " "), len = strcspn(line, "\n");
        if (line != text)
            start_line(self, depth + nesting);
        buf_add(self->out, line + nesting, len - nesting);
        line = line[len] ? line + len + 1 : nullptr;
    }
}

/* `additions` is of the container's kind. They go after any comment on its last item. */
static void append(struct editor *self, struct span container, size_t last_end, json_t *additions,
                   size_t depth)
{
    size_t close = container.end - 1, place = close;
    while (strchr(SPACE, self->text[place - 1]))
        place--;
    if (last_end && self->bare[last_end + strspn(self->bare + last_end, SPACE)] != ',') {
        copy_until(self, last_end);
        buf_add_text(self->out, ",");
    }
    copy_until(self, place);

    /* Written whole, less the brackets and the closing one's line. */
    scoped_buf struct buf whole = {};
    struct editor aside = *self;
    aside.out = &whole;
    write_value(&aside, additions, depth);
    size_t last_line = strlen(self->newline) + depth * strlen(self->indent) + 1;
    buf_add(self->out, whole.data + 1, whole.len - 1 - last_line);
    if (!memchr(self->text + place, '\n', close - place))
        start_line(self, depth);
}

static const char *identity(const json_t *item)
{
    return json_text(item, "name") ?: json_text(item, "label");
}

static const json_t *counterpart(const json_t *list, const json_t *item)
{
    size_t i;
    const json_t *candidate;
    json_array_foreach(list, i, candidate)
        if (identity(item) ? text_equal(identity(item), identity(candidate)) : json_equal(item, candidate))
            return candidate;
    return nullptr;
}

static void update(struct editor *self, const char *name, struct span is, const json_t *wanted,
                   const json_t *previous, size_t depth)
{
    if (json_equal(is.value, wanted))
        return;
    if (!json_equal(is.value, previous) ||
        memcmp(self->text + is.start, self->bare + is.start, is.end - is.start) != 0) {
        vec_push(self->arena, self->kept, name);
        return;
    }
    copy_until(self, is.start);
    write_value(self, wanted, depth);
    self->copied = is.end;
}

static void merge_list(struct editor *self, struct span list, const json_t *wanted, const json_t *previous,
                       size_t depth)
{
    struct span item = {};
    for (size_t at = skip(self, list.start + 1); at < list.end - 1; at = skip(self, item.end)) {
        item = read_value(self, at);
        const json_t *ours = counterpart(wanted, item.value);
        if (ours)
            update(self, identity(ours), item, ours, counterpart(previous, ours), depth + 1);
    }
    json_auto_t *missing = json_array();
    size_t i;
    json_t *ours;
    json_array_foreach(wanted, i, ours)
        if (!counterpart(list.value, ours))
            json_array_append(missing, ours);
    if (json_array_size(missing))
        append(self, list, item.end, missing, depth);
}

static void merge_object(struct editor *self, struct span object, const json_t *wanted,
                         const json_t *previous, size_t depth)
{
    json_auto_t *missing = json_deep_copy(wanted);
    struct span member = {};
    for (size_t at = skip(self, object.start + 1); at < object.end - 1; at = skip(self, member.end)) {
        struct span name = read_value(self, at);
        member = read_value(self, skip(self, name.end));
        const char *key = json_string_value(name.value);
        const json_t *ours = json_object_get(wanted, key), *before = json_object_get(previous, key);
        if (json_is_object(ours) && json_is_object(member.value))
            merge_object(self, member, ours, before, depth + 1);
        else if (json_is_array(ours) && json_is_array(member.value))
            merge_list(self, member, ours, before, depth + 1);
        else if (ours)
            update(self, key, member, ours, before, depth + 1);
        json_object_del(missing, key);
    }
    if (json_object_size(missing))
        append(self, object, member.end, missing, depth);
}

/* That of the first line that has any. */
static const char *find_indent(struct arena *arena, const char *text, const char *bare)
{
    for (const char *line = text; (line = strchr(line, '\n'));) {
        size_t len = strspn(++line, " \t");
        if (len && bare[(size_t)(line - text) + len] == '"')
            return arena_copy(arena, line, len);
    }
    return DEFAULT_INDENT;
}

bool jsonc_merge(struct arena *arena, const struct jsonc_merge *merge, struct bytes *out, struct strv *kept,
                 struct error *err)
{
    scoped_buf struct buf merged = {};
    struct editor self = {arena,
                          arena_copy(arena, merge->text.data, merge->text.len),
                          without_comments(arena, merge->text),
                          .len = merge->text.len,
                          .out = &merged,
                          .kept = kept};
    self.plain = without_trailing_commas(arena, self.bare, self.len);
    self.newline = strstr(self.text, "\r\n") ? "\r\n" : "\n";
    self.indent = find_indent(arena, self.text, self.bare);

    size_t start = strspn(self.plain, SPACE);
    json_t *document;
    if (strlen(self.text) != self.len) {
        return error_set(err, ERROR_INTEGRITY, "`%s` is not UTF-8 text", merge->name);
    } else if (start == self.len) {
        copy_until(&self, self.len);
        buf_add_text(&merged, self.len && !text_ends_with(self.text, "\n") ? self.newline : "");
        write_value(&self, merge->wanted, 0);
        buf_add_text(&merged, self.newline);
    } else if (!json_parse(arena, text_bytes(self.plain), merge->name, &document, err)) {
        return false;
    } else if (!json_is_object(document)) {
        return error_set(err, ERROR_INTEGRITY, "`%s` does not hold a JSON object", merge->name);
    } else {
        merge_object(&self, read_value(&self, start), merge->wanted, merge->previous, 0);
        copy_until(&self, self.len);
    }
    *out = buf_to_bytes(&merged, arena);
    return true;
}
