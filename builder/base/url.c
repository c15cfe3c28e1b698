#include "base/url.h"

#include "base/buf.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

static bool is_secret_parameter(struct arena *arena, const char *parameter)
{
    static const char *const patterns[] = {"*token*", "*secret*", "*password*", "*signature*", "*credential*",
                                           "*key",    "*keyid",   "*auth*",     "sig",         "jwt",
                                           "x-amz-*", "x-goog-*", NULL};
    return text_matches_any(text_lower(arena, arena_copy(arena, parameter, strcspn(parameter, "="))),
                            patterns);
}

/* Each of these copies one part of a URL and returns where the next part starts. */

static const char *copy_host(const char *at, bool user_is_public, struct buf *out)
{
    const char *end = at + strcspn(at, "/" SPACES), *sign = memrchr(at, '@', (size_t)(end - at));
    if (sign && text_starts_with(sign, "@sha256:")) /* an image's digest */
        sign = NULL;
    if (sign && user_is_public)
        buf_printf(out, "%.*s@", (int)strcspn(at, ":@"), at);
    if (sign)
        at = sign + 1;
    size_t len = strcspn(at, "/?" SPACES);
    buf_add(out, at, len);
    return at + len;
}

static const char *copy_path(const char *at, struct buf *out)
{
    while (*at == '/') {
        size_t len = 1 + strcspn(at + 1, "/?" SPACES);
        if (text_starts_with(at, "/t/"))
            len = 3 + strcspn(at + 3, "/?" SPACES);
        else
            buf_add(out, at, len);
        at += len;
        if (at[-1] == ':' && text_starts_with(at, "//")) { /* another URL, as in a list with commas */
            buf_add_text(out, "//");
            at = copy_host(at + 2, false, out);
        }
    }
    return at;
}

static const char *copy_query(struct arena *arena, const char *at, struct buf *out)
{
    const char *separator = "?";
    while (*at == '?' || *at == '&') {
        size_t len = strcspn(++at, "&#" SPACES);
        const char *parameter = arena_copy(arena, at, len);
        if (!is_secret_parameter(arena, parameter)) {
            buf_printf(out, "%s%s", separator, parameter);
            separator = "&";
        }
        at += len;
    }
    return at;
}

const char *url_scrub(struct arena *arena, const char *text)
{
    if (!text)
        return NULL;
    scoped_buf struct buf clean = {0};
    for (const char *mark; (mark = strstr(text, "://"));) {
        buf_add(&clean, text, (size_t)(mark - text));
        bool is_file = text_ends_with(clean.data, "file"), is_ssh = text_ends_with(clean.data, "ssh");
        buf_add_text(&clean, "://");
        text = mark + 3;
        if (!is_file)
            text = copy_query(arena, copy_path(copy_host(text, is_ssh, &clean), &clean), &clean);
    }
    buf_add_text(&clean, text);
    return buf_to_text(&clean, arena);
}

bool url_has_scheme(const char *text)
{
    const char *at = text;
    while (isalnum((unsigned char)*at) || *at == '+')
        at++;
    return at != text && text_starts_with(at, "://");
}

const char *url_append(struct arena *arena, const char *base, const char *path)
{
    if (!*path)
        return base;
    size_t query = strcspn(base, "?"), len = query;
    while (len && base[len - 1] == '/')
        len--;
    return arena_printf(arena, "%.*s/%s%s", (int)len, base, url_encode(arena, path, "/"), base + query);
}

const char *url_encode(struct arena *arena, const char *text, const char *keep)
{
    scoped_buf struct buf encoded = {0};
    for (; *text; text++)
        if (isalnum((unsigned char)*text) || strchr("-._~", *text) || strchr(keep, *text))
            buf_add(&encoded, text, 1);
        else
            buf_printf(&encoded, "%%%02X", (unsigned char)*text);
    return buf_to_text(&encoded, arena);
}

const char *url_decode(struct arena *arena, const char *text)
{
    char *decoded = arena_alloc(arena, strlen(text) + 1), *end = decoded;
    while (*text) {
        bool is_escape = *text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);
        long byte = is_escape ? strtol((char[]){text[1], text[2], '\0'}, NULL, 16) : 0;
        *end++ = (char)(byte ? byte : *text);
        text += byte ? 3 : 1;
    }
    return decoded;
}

const char *url_to_path(struct arena *arena, const char *url)
{
    static const char *const prefixes[] = {"file://localhost", "file://", "file:"};
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        if (text_starts_with(url, prefixes[i]))
            return url_decode(arena, url + strlen(prefixes[i]));
    return NULL;
}
