#include "convert/wheel_record.h"

#include "base/buf.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

/* In place. */
static const char *unquote(char *field)
{
    if (*field != '"')
        return field;
    char *out = field;
    for (const char *in = field + 1; *in && (*in != '"' || in[1] == '"'); in += *in == '"' ? 2 : 1)
        *out++ = *in;
    *out = '\0';
    return field;
}

struct map record_parse(struct arena *arena, const char *text)
{
    struct map rows = {};
    char *rest = arena_strdup(arena, text);
    for (char *line; (line = strsep(&rest, "\r\n"));) {
        const char *size = strrchr(line, ',');
        char *hash = size ? memrchr(line, ',', (size_t)(size - line)) : nullptr;
        if (hash) {
            *hash = '\0';
            map_put(arena, &rows, unquote(line), hash + 1);
        }
    }
    return rows;
}

static void add_field(struct buf *out, const char *field)
{
    const char *quote = strpbrk(field, ",\"\r\n") ? "\"" : "";
    buf_add_text(out, quote);
    for (; *field; field++)
        buf_add(out, *field == '"' ? "\"\"" : field, *field == '"' ? 2 : 1);
    buf_add_text(out, quote);
}

struct bytes record_format(struct arena *arena, const struct map *rows)
{
    scoped_buf struct buf out = {};
    struct strv paths = map_sorted_keys(arena, rows);
    vec_each(path, &paths) {
        add_field(&out, *path);
        buf_printf(&out, ",%s\r\n", (const char *)map_get(rows, *path));
    }
    return buf_to_bytes(&out, arena);
}

const char *record_proof(struct arena *arena, struct bytes content)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    char text[2 * SHA256_DIGEST_LENGTH];
    EVP_EncodeBlock((uint8_t *)text, SHA256(content.data, content.len, digest), sizeof digest);
    /* The URL-safe alphabet, without padding. */
    for (char *at = text; (at = strpbrk(at, "+/"));)
        *at = *at == '+' ? '-' : '_';
    return arena_printf(arena, "sha256=%.*s,%zu", (int)strcspn(text, "="), text, content.len);
}
