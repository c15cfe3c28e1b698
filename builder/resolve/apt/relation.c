#include "resolve/apt/relation.h"

#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define BLANKS " \t\n"

struct part {
    const char *at, *end;
};

static bool at_digit(const struct part *part)
{
    return part->at < part->end && isdigit((uint8_t)*part->at);
}

/* A tilde sorts before the end of a run, and letters before all other characters. */
static int weight(const struct part *part)
{
    if (part->at == part->end || at_digit(part))
        return 0;
    uint8_t c = *part->at;
    return c == '~' ? -1 : isalpha(c) ? c : c + 256;
}

/* Takes a run of digits, and gives it without its leading zeros. */
static struct part take_number(struct part *part)
{
    while (at_digit(part) && *part->at == '0')
        part->at++;
    const char *start = part->at;
    while (at_digit(part))
        part->at++;
    return (struct part){start, part->at};
}

static int compare_parts(struct part a, struct part b)
{
    while (a.at < a.end || b.at < b.end) {
        for (; weight(&a) || weight(&b); a.at++, b.at++)
            if (weight(&a) != weight(&b))
                return weight(&a) - weight(&b);
        struct part x = take_number(&a), y = take_number(&b);
        if (x.end - x.at != y.end - y.at)
            return x.end - x.at < y.end - y.at ? -1 : 1;
        int order = memcmp(x.at, y.at, x.end - x.at);
        if (order)
            return order;
    }
    return 0;
}

/* Into epoch, upstream version and revision. */
static void split_version(const char *version, struct part parts[3])
{
    const char *colon = strchr(version, ':'), *upstream = colon ? colon + 1 : version;
    const char *dash = strrchr(upstream, '-'), *end = upstream + strlen(upstream);
    parts[0] = (struct part){version, colon ? colon : version};
    parts[1] = (struct part){upstream, dash ? dash : end};
    parts[2] = (struct part){dash ? dash + 1 : end, end};
}

int apt_version_compare(const char *a, const char *b)
{
    struct part x[3], y[3];
    split_version(a, x);
    split_version(b, y);
    int order = 0;
    for (int i = 0; i < 3 && !order; i++)
        order = compare_parts(x[i], y[i]);
    return order;
}

/* Takes a run of `characters` and the blanks after it. Null if there is none. */
static const char *take(struct arena *arena, const char **text, const char *characters)
{
    size_t len = strspn(*text, characters);
    const char *run = len ? arena_copy(arena, *text, len) : nullptr;
    *text += len + strspn(*text + len, BLANKS);
    return run;
}

static unsigned parse_operator(const char *text)
{
    static const struct {
        const char *text;
        unsigned accepts;
    } operators[] = {
        {"<<", APT_EARLIER},
        {"<=", APT_EARLIER | APT_EQUAL},
        {"=", APT_EQUAL},
        {">=", APT_EQUAL | APT_LATER},
        {">>", APT_LATER},
        /* The old spellings, which are not strict. */
        {"<", APT_EARLIER | APT_EQUAL},
        {">", APT_EQUAL | APT_LATER},
    };
    for (size_t i = 0; i < ARRAY_LEN(operators); i++)
        if (text_equal(text, operators[i].text))
            return operators[i].accepts;
    return 0;
}

bool apt_relation_parse(struct arena *arena, const char *text, struct apt_relation *out)
{
    text += strspn(text, BLANKS);
    *out = (struct apt_relation){.name = take(arena, &text, LOWER_AND_DIGITS "+-._")};
    if (take(arena, &text, ":")) {
        const char *arch = take(arena, &text, LOWER_AND_DIGITS "-");
        out->arch = text_equal(arch, "any") || text_equal(arch, "native") ? nullptr : arch;
    }
    if (!out->name || !*text)
        return out->name != nullptr;

    bool opens = take(arena, &text, "(");
    out->accepts = parse_operator(take(arena, &text, "<=>"));
    out->version = take(arena, &text, LOWER_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ+-.:~*");
    bool closes = take(arena, &text, ")");
    return out->accepts && out->version && opens == closes && !*text;
}

bool apt_relation_accepts(const struct apt_relation *relation, const char *version)
{
    if (!relation->version || !version)
        return !relation->version;
    if (relation->accepts == APT_EQUAL && strchr(relation->version, '*'))
        return fnmatch(relation->version, version, 0) == 0;
    int order = apt_version_compare(version, relation->version);
    return relation->accepts & (order < 0 ? APT_EARLIER : order > 0 ? APT_LATER : APT_EQUAL);
}

struct strv apt_split(struct arena *arena, const char *list, const char *separator)
{
    struct strv items = strv_split(arena, list, separator);
    vec_each(item, &items)
        *item = text_trim(arena, *item);
    return items;
}
