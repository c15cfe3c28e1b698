#include "base/url.h"

#include "base/buf.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

enum {
    SHORTEST_TOKEN = 32 /* that conda's servers hand out */
};

static bool is_secret_parameter(struct arena *arena, const char *parameter)
{
    static const char *const patterns[] = {"*token*", "*secret*", "*password*", "*signature*", "*credential*",
                                           "*key",    "*keyid",   "*auth*",     "sig",         "jwt",
                                           "x-amz-*", "x-goog-*", nullptr};
    return text_matches_any(text_lower(arena, arena_copy(arena, parameter, strcspn(parameter, "="))),
                            patterns);
}

struct scrubbing {
    struct arena *arena;
    bool is_script;
    struct buf *out;
};

/* Whether the shell fills in the credential at `value`. */
static bool is_expansion(const struct scrubbing *self, const char *value)
{
    return self->is_script && value[*value == '"'] == '$';
}

/* The "@" after the user and password that start at `at`, or null. A colon with no port after it gives away a
 * password that has a bare slash. Such a URL does not work, but messages quote it. */
static const char *end_of_login(const struct scrubbing *self, const char *at)
{
    size_t len = strcspn(at, "/" SPACES);
    const char *sign = memrchr(at, '@', len), *colon = memrchr(at, ':', len);
    bool lacks_port = colon && *at != '[' && colon + 1 + strspn(colon + 1, "0123456789") != at + len;
    if (!sign && lacks_port && !self->is_script)
        sign = strpbrk(colon + 1, "@:" SPACES);
    return sign && *sign == '@' && !text_starts_with(sign, "@sha256:") /* an image's digest */ ? sign
                                                                                               : nullptr;
}

/* Each of these copies one part of a URL and returns where the next part starts. */

static const char *copy_host(const struct scrubbing *self, const char *at, bool user_is_public)
{
    const char *sign = end_of_login(self, at);
    const char *colon = sign ? memchr(at, ':', (size_t)(sign - at)) : nullptr;
    if (sign && is_expansion(self, colon ? colon + 1 : at))
        buf_add(self->out, at, (size_t)(sign + 1 - at));
    else if (sign && user_is_public)
        buf_printf(self->out, "%.*s@", (int)strcspn(at, ":@"), at);
    if (sign)
        at = sign + 1;
    size_t len = strcspn(at, "/?" SPACES);
    buf_add(self->out, at, len);
    return at + len;
}

/* Archives also sort names by their first letter, as in pool/main/t/tar. */
static bool is_conda_token(const char *path, const char *at)
{
    const char *value = text_after(at, "/t/");
    return value && (at == path || tolower((unsigned char)*value) != 't' ||
                     strcspn(value, "/?" SPACES) >= SHORTEST_TOKEN);
}

static const char *copy_path(const struct scrubbing *self, const char *at)
{
    for (const char *path = at; *at == '/';) {
        size_t len = 1 + strcspn(at + 1, "/?" SPACES);
        if (is_conda_token(path, at) && !is_expansion(self, at + 3))
            len = 3 + strcspn(at + 3, "/?" SPACES);
        else
            buf_add(self->out, at, len);
        at += len;
        if (at[-1] == ':' && text_starts_with(at, "//")) { /* another URL, as in a list with commas */
            buf_add_text(self->out, "//");
            path = at = copy_host(self, at + 2, false);
        }
    }
    return at;
}

static const char *copy_query(const struct scrubbing *self, const char *at)
{
    const char *separator = "?";
    while (*at == '?' || *at == '&') {
        size_t len = strcspn(++at, "&#" SPACES);
        const char *parameter = arena_copy(self->arena, at, len), *equals = strchr(parameter, '=');
        if (!is_secret_parameter(self->arena, parameter) || (equals && is_expansion(self, equals + 1))) {
            buf_printf(self->out, "%s%s", separator, parameter);
            separator = "&";
        }
        at += len;
    }
    return at;
}

static const char *scrub(struct arena *arena, const char *text, bool is_script)
{
    if (!text)
        return nullptr;
    scoped_buf struct buf clean = {};
    const struct scrubbing self = {arena, is_script, &clean};
    for (const char *mark; (mark = strstr(text, "://"));) {
        buf_add(&clean, text, (size_t)(mark - text));
        bool is_file = text_ends_with(clean.data, "file"), is_ssh = text_ends_with(clean.data, "ssh");
        buf_add_text(&clean, "://");
        text = mark + 3;
        if (!is_file)
            text = copy_query(&self, copy_path(&self, copy_host(&self, text, is_ssh)));
    }
    buf_add_text(&clean, text);
    return buf_to_text(&clean, arena);
}

const char *url_scrub(struct arena *arena, const char *text)
{
    return scrub(arena, text, false);
}

const char *url_scrub_script(struct arena *arena, const char *script)
{
    return scrub(arena, script, true);
}

const char *url_fill_in(struct arena *arena, const char *url)
{
    scoped_buf struct buf filled = {};
    for (const char *start, *end; (start = strstr(url, "${")) && (end = strchr(start, '}')); url = end + 1) {
        const char *value = getenv(arena_copy(arena, start + 2, (size_t)(end - start - 2)));
        buf_printf(&filled, "%.*s%s", (int)(start - url), url, url_encode(arena, value ?: "", "%:"));
    }
    buf_add_text(&filled, url);
    return buf_to_text(&filled, arena);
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
    scoped_buf struct buf encoded = {};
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
        long byte = is_escape ? strtol((char[]){text[1], text[2], '\0'}, nullptr, 16) : 0;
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
    return nullptr;
}
