#include "base/text.h"

#include "base/buf.h"

#include <ctype.h>
#include <fnmatch.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t len = strlen(text), suffix_len = strlen(suffix);
    return len >= suffix_len && strcmp(text + len - suffix_len, suffix) == 0;
}

const char *text_after(const char *text, const char *prefix)
{
    return text_starts_with(text, prefix) ? text + strlen(prefix) : nullptr;
}

bool text_matches_any(const char *text, const char *const *patterns)
{
    for (; patterns && *patterns; patterns++)
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}

bool text_has_control(const char *text)
{
    for (; *text; text++)
        if (iscntrl((unsigned char)*text))
            return true;
    return false;
}

bool text_is_identifier(const char *text)
{
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_')
            return false;
    return *text && !isdigit((unsigned char)*text);
}

struct bytes text_bytes(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

char *text_trim(struct arena *arena, const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t len = strlen(text);
    while (len && isspace((unsigned char)text[len - 1]))
        len--;
    return arena_copy(arena, text, len);
}

char *text_lower(struct arena *arena, const char *text)
{
    char *lower = arena_strdup(arena, text);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

const char *text_shell_quote(struct arena *arena, const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@";
    if (*text && text[strspn(text, plain)] == '\0')
        return text;
    scoped_buf struct buf quoted = {};
    for (; *text; text++)
        if (*text == '\'')
            buf_add_text(&quoted, "'\"'\"'"); /* Apptainer's shell would keep a backslash */
        else
            buf_add(&quoted, text, 1);
    return arena_printf(arena, "'%s'", quoted.data ? quoted.data : "");
}

const char *text_shell_command(struct arena *arena, const struct strv *words)
{
    struct strv quoted = {};
    vec_each(word, words)
        vec_push(arena, &quoted, text_shell_quote(arena, *word));
    return strv_join(arena, &quoted, " ");
}

char *text_size(struct arena *arena, uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 999.5 && unit + 1 < ARRAY_LEN(units); unit++)
        size /= 1000;
    return arena_printf(arena, "%.3g %s", size, units[unit]);
}

bool text_parse_size(const char *text, uint64_t *out)
{
    static const char prefixes[] = "kmgt";
    char *unit;
    double size = strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : nullptr;
    if (prefix) {
        bool is_binary = tolower((unsigned char)unit[1]) == 'i';
        size *= pow(is_binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
        unit += 1 + is_binary;
    }
    /* A bare number could be meant in any unit, unless it is 0. */
    bool has_unit = strcasecmp(unit, "b") == 0 || (!*unit && (prefix || size == 0));
    if (!isdigit((unsigned char)*text) || !has_unit || size >= (double)INT64_MAX)
        return false;
    *out = (uint64_t)size;
    return true;
}

const char *text_printable(struct arena *arena, const char *text)
{
    json_auto_t *as_utf8 = json_string(text);
    scoped_buf struct buf out = {};
    for (const uint8_t *at = (const uint8_t *)text; *at; at++)
        if (iscntrl(*at) || (*at >= 0x80 && !as_utf8))
            buf_printf(&out, "\\x%02x", *at);
        else
            buf_add(&out, at, 1);
    return buf_to_text(&out, arena);
}

enum {
    LONGEST_TYPO = 64
};

static size_t edit_distance(const char *typo, const char *word)
{
    size_t len = strlen(typo), row[LONGEST_TYPO + 1];
    for (size_t i = 0; i <= len; i++)
        row[i] = i;
    for (; *word; word++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= len; i++) {
            size_t replaced =
                diagonal + (tolower((unsigned char)typo[i - 1]) != tolower((unsigned char)*word));
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[len];
}

const char *text_nearest(const char *typo, const struct strv *candidates)
{
    if (strlen(typo) > LONGEST_TYPO)
        return nullptr;
    const char *nearest = nullptr;
    size_t best = strlen(typo) / 3 + 2;
    vec_each(candidate, candidates) {
        size_t distance = edit_distance(typo, *candidate);
        if (distance < best) {
            best = distance;
            nearest = *candidate;
        }
    }
    return nearest;
}
