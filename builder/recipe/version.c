#include "recipe/version.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    MOST_FIELDS = 4,
    MOST_DIGITS = 6
};

/* Takes one field off the front. After the last, `*text` is empty. */
static unsigned next_field(const char **text)
{
    unsigned number = 0;
    const char *at = *text;
    for (; isdigit((unsigned char)*at); at++)
        number = number * 10 + (unsigned)(*at - '0');
    *text = at[0] == '.' && isdigit((unsigned char)at[1]) ? at + 1 : "";
    return number;
}

bool version_is_valid(const char *text)
{
    for (size_t fields = 0; fields < MOST_FIELDS; fields++) {
        size_t digits = strspn(text, DIGITS);
        if (digits == 0 || digits > MOST_DIGITS)
            return false;
        if (text[digits] != '.')
            return text[digits] == '\0';
        text += digits + 1;
    }
    return false;
}

int version_compare(const char *a, const char *b)
{
    while (*a || *b) {
        unsigned left = next_field(&a), right = next_field(&b);
        if (left != right)
            return left < right ? -1 : 1;
    }
    return 0;
}

bool version_has_prefix(const char *version, const char *prefix)
{
    while (*prefix)
        if (next_field(&version) != next_field(&prefix))
            return false;
    return true;
}

bool version_is_within(const char *version, const char *from, const char *below)
{
    return version_compare(version, from) >= 0 && (!below || version_compare(version, below) < 0);
}

size_t version_fields(const char *version)
{
    size_t fields = 0;
    for (; isdigit((unsigned char)*version); fields++)
        next_field(&version);
    return fields;
}

unsigned version_field(const char *version, size_t index)
{
    while (index--)
        next_field(&version);
    return next_field(&version);
}

const char *version_truncate(struct arena *arena, const char *version, size_t fields)
{
    const char *end = version;
    for (const char *at = version; fields && isdigit((unsigned char)*at); fields--) {
        end = at + strspn(at, DIGITS);
        next_field(&at);
    }
    return arena_copy(arena, version, (size_t)(end - version));
}

const char *version_after(struct arena *arena, const char *text, const char *marker)
{
    for (const char *at = text; *at && (at = strstr(at, marker)); at++) {
        const char *version = version_truncate(arena, at + strlen(marker), MOST_FIELDS);
        if (version_is_valid(version) && version_fields(version) > 1)
            return version;
    }
    return nullptr;
}

int version_order(const void *a, const void *b)
{
    return version_compare(*(const char *const *)a, *(const char *const *)b);
}
