#include "steps/secrets.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <string.h>

#define SECRET_SIZE_LIMIT (1 * MIB)

enum {
    SHORTEST_TELLING_TEXT = 8 /* anything shorter turns up by chance */
};

static struct secret parse_option(struct arena *arena, const char *option)
{
    const char *id = text_after(option, "id="), *source = id ? strstr(id, ",src=") : NULL;
    if (source)
        return (struct secret){arena_copy(arena, id, source - id), source + strlen(",src=")};
    size_t name_len = strcspn(option, "=/");
    if (option[name_len] == '=')
        return (struct secret){arena_copy(arena, option, name_len), option + name_len + 1};
    return (struct secret){path_name(option), option};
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
        vec_push(arena, out, secret);
    }
    return true;
}

void secrets_mask(const struct secrets *secrets, char *line)
{
    vec_each(secret, secrets) {
        for (const char *part = secret->text; *part; part += strspn(part, "\r\n")) {
            size_t len = strcspn(part, "\r\n");
            for (char *at = line; len >= SHORTEST_TELLING_TEXT && (at = memmem(at, strlen(at), part, len));
                 at += len)
                memset(at, '*', len);
            part += len;
        }
    }
}

const struct secret *secrets_find(const struct secrets *secrets, struct bytes content)
{
    vec_each(secret, secrets) {
        size_t len = strlen(secret->text);
        if (len >= SHORTEST_TELLING_TEXT && memmem(content.data, content.len, secret->text, len))
            return secret;
    }
    return NULL;
}
