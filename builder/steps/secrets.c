#include "steps/secrets.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <string.h>

#define SECRET_SIZE_LIMIT (1 * MIB)

enum {
    SHORTEST_TELLING_TEXT = 8,  /* anything shorter turns up by chance */
    SHORTEST_TELLING_VALUE = 16 /* in a file: a weak password may be a word that packages have too */
};

static struct secret parse_option(struct arena *arena, const char *option)
{
    const char *id = text_after(option, "id="), *source = id ? strstr(id, ",src=") : nullptr;
    if (source)
        return (struct secret){arena_copy(arena, id, source - id), source + strlen(",src=")};
    size_t name_len = strcspn(option, "=/");
    if (option[name_len] == '=')
        return (struct secret){arena_copy(arena, option, name_len), option + name_len + 1};
    return (struct secret){path_name(option), option};
}

/* From `HF_TOKEN=…`, `"api_key": "…"` or a .netrc's `password …`. */
static struct strv find_values(struct arena *arena, const char *text)
{
    static const char *const names[] = {"*token", "*secret", "*password", "*key", nullptr};
    struct strv words = strv_split(arena, text, " \t\r\n=:,\"'"), values = {};
    for (size_t i = 1; i < words.len; i++)
        if (text_matches_any(text_lower(arena, words.items[i - 1]), names))
            vec_push(arena, &values, words.items[i]);
    return values;
}

bool secrets_load(struct arena *arena, const struct strv *options, struct secrets *out, struct error *err)
{
    vec_each(option, options) {
        struct secret secret = parse_option(arena, *option);
        struct bytes content;
        if (!secret.name[strspn(secret.name, ".")] || strchr(secret.name, '/') || !file_exists(secret.file)) {
            /* Not quoted, since it may be the secret itself. */
            error_set(err, ERROR_USAGE, "a --secret does not name a file");
            return error_hint(err, "write --secret NAME=FILE; steps then find it at " SECRETS_FOLDER "/NAME");
        }
        if (!file_read(arena, secret.file, SECRET_SIZE_LIMIT, &content, err))
            return false;
        secret.file = file_absolute(arena, secret.file);
        secret.text = text_trim(arena, (const char *)content.data);
        secret.lines = strv_split(arena, secret.text, "\r\n");
        secret.values = find_values(arena, secret.text);
        vec_push(arena, out, secret);
    }
    return true;
}

static void mask(const struct strv *texts, char *line)
{
    vec_each(text, texts) {
        size_t len = strlen(*text);
        for (char *at = line; len >= SHORTEST_TELLING_TEXT && (at = strstr(at, *text)); at += len)
            memset(at, '*', len);
    }
}

void secrets_mask(const struct secrets *secrets, char *line)
{
    vec_each(secret, secrets) {
        mask(&secret->lines, line);
        mask(&secret->values, line);
    }
}

static bool holds(struct bytes content, const char *text, size_t shortest)
{
    return strlen(text) >= shortest && memmem(content.data, content.len, text, strlen(text));
}

const struct secret *secrets_find(const struct secrets *secrets, struct bytes content)
{
    vec_each(secret, secrets) {
        if (holds(content, secret->text, SHORTEST_TELLING_TEXT))
            return secret;
        vec_each(value, &secret->values)
            if (holds(content, *value, SHORTEST_TELLING_VALUE))
                return secret;
    }
    return nullptr;
}
