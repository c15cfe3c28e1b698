#include "format/dockerignore.h"

#include "base/text.h"

#include <fnmatch.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define ANY_FOLDERS "**"

static struct strv parse_parts(struct arena *arena, const char *pattern)
{
    struct strv parts = {}, written = strv_split(arena, pattern, "/");
    vec_each(part, &written) {
        if (text_equal(*part, "..") && parts.len)
            parts.len--;
        else if (text_starts_with(*part, ANY_FOLDERS) && (*part)[2])
            strv_add(arena, &parts, ANY_FOLDERS, *part);
        else if (!text_equal(*part, "."))
            strv_add(arena, &parts, *part);
    }
    /* A final ** means what is inside a folder, and not the folder. */
    if (parts.len && text_equal(parts.items[parts.len - 1], ANY_FOLDERS))
        parts.items[parts.len - 1] = "*";
    return parts;
}

struct dockerignore dockerignore_parse(struct arena *arena, const char *text)
{
    struct dockerignore ignore = {};
    const char *unmarked = text_after(text, BYTE_ORDER_MARK);
    struct strv lines = strv_split(arena, unmarked ? unmarked : text, "\r\n");
    vec_each(line, &lines) {
        const char *pattern = text_trim(arena, *line);
        struct ignore_rule rule = {.is_exception = *pattern == '!'};
        rule.parts = parse_parts(arena, text_trim(arena, pattern + rule.is_exception));
        if (**line != '#' && rule.parts.len)
            vec_push(arena, &ignore.rules, rule);
    }
    return ignore;
}

/* Whether the pattern matches the path or one of its parents. After a mismatch only the last ** takes one
 * more component, which is enough and keeps the time polynomial. */
static bool matches(const struct strv *pattern, const struct strv *path)
{
    size_t part = 0, at = 0, retry_part = 0, retry_at = 0;
    while (part < pattern->len) {
        if (text_equal(pattern->items[part], ANY_FOLDERS)) {
            retry_part = ++part;
            retry_at = at;
        } else if (at < path->len && fnmatch(pattern->items[part], path->items[at], 0) == 0) {
            part++;
            at++;
        } else if (retry_part && retry_at < path->len) {
            part = retry_part;
            at = ++retry_at;
        } else {
            return false;
        }
    }
    return true;
}

bool dockerignore_excludes(const struct dockerignore *ignore, const struct strv *path)
{
    for (size_t i = ignore->rules.len; i-- > 0;)
        if (matches(&ignore->rules.items[i].parts, path))
            return !ignore->rules.items[i].is_exception;
    return false;
}

static bool may_match_inside(const struct strv *pattern, const struct strv *folder)
{
    for (size_t i = 0; i < MIN(pattern->len, folder->len); i++) {
        if (text_equal(pattern->items[i], ANY_FOLDERS))
            return true;
        if (fnmatch(pattern->items[i], folder->items[i], 0) != 0)
            return false;
    }
    return pattern->len > folder->len;
}

bool dockerignore_may_restore(const struct dockerignore *ignore, const struct strv *folder)
{
    vec_each(rule, &ignore->rules)
        if (rule->is_exception && may_match_inside(&rule->parts, folder))
            return true;
    return false;
}
