#include "recipe/redact.h"

#include "base/buf.h"
#include "base/text.h"

#include <string.h>

static bool is_public_user(const char *user, bool over_ssh)
{
    const char *colon = strchr(user, ':'), *secret = colon ? colon + 1 : user;
    if (secret[0] == '$')
        return secret[1] == '{' || secret[1 + strspn(secret + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")] == '\0';
    return over_ssh && !colon;
}

static bool is_secret_query(struct arena *arena, const char *query)
{
    static const char *const names[] = {"*token*=*", "*sig*=*",  "*key*=*",        "*secret*=*",
                                        "*pass*=*",  "*auth*=*", "*credential*=*", NULL};
    return text_matches_any(text_lower(arena, query), names);
}

/* `url` is what follows "://". */
static void add_url(struct arena *arena, struct buf *out, const char *url, bool over_ssh)
{
    const char *path = url + strcspn(url, "/");
    const char *at = memrchr(url, '@', (size_t)(path - url));
    /* In an image reference, "@" starts a digest. */
    if (at && !text_starts_with(at, "@sha256:") &&
        !is_public_user(arena_copy(arena, url, (size_t)(at - url)), over_ssh))
        url = at + 1;
    path = url + strcspn(url, "/?");
    buf_add(out, url, (size_t)(path - url));

    const char *token = text_after(path, "/t/");
    if (token)
        path = token + strcspn(token, "/");
    const char *query = path + strcspn(path, "?#"), *fragment = query + strcspn(query, "#");
    bool drop_query = is_secret_query(arena, arena_copy(arena, query, (size_t)(fragment - query)));
    buf_add(out, path, (size_t)((drop_query ? query : fragment) - path));
    buf_add_text(out, fragment);
}

const char *redact(struct arena *arena, const char *text)
{
    scoped_buf struct buf out = {0};
    for (const char *mark; (mark = strstr(text, "://"));) {
        bool over_ssh = mark - text >= 3 && text_starts_with(mark - 3, "ssh");
        const char *url = mark + strlen("://");
        size_t len = strcspn(url, " \t\n\"'`<>");
        buf_add(&out, text, (size_t)(url - text));
        add_url(arena, &out, arena_copy(arena, url, len), over_ssh);
        text = url + len;
    }
    buf_add_text(&out, text);
    return buf_to_text(&out, arena);
}
