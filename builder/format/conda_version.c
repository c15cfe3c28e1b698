#include "format/conda_version.h"

#include "base/limits.h"
#include "base/text.h"

#include <string.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

/* A run of digits or of letters. Numbers have no leading zeros and any length, so zero is empty. */
struct atom {
    enum {
        ATOM_DEV = -2,
        ATOM_WORD,
        ATOM_NUMBER,
        ATOM_POST,
    } kind;
    int len;
    const char *text;
};

/* What stands between two dots. */
struct part {
    const struct atom *atoms;
    size_t len;
};

struct parts {
    struct part *items;
    size_t len, cap;
};

struct conda_version {
    struct parts release, local; /* the epoch is the release's first part */
};

static const char *read_atom(const char *text, struct atom *atom)
{
    size_t len = strspn(text, DIGITS);
    if (len) {
        size_t zeros = strspn(text, "0");
        *atom = (struct atom){ATOM_NUMBER, (int)(len - zeros), text + zeros};
        return text + len;
    }
    len = strcspn(text, DIGITS);
    *atom = (struct atom){ATOM_WORD, (int)len, text};
    if (len == 3 && text_starts_with(text, "dev"))
        atom->kind = ATOM_DEV;
    else if (len == 4 && text_starts_with(text, "post"))
        atom->kind = ATOM_POST;
    return text + len;
}

static bool read_parts(struct arena *arena, char *text, struct parts *parts)
{
    /* A final underscore is a word, not a separator: it makes openssl's 1.0.1_ older than 1.0.1a. */
    for (char *at = text; at[0] && at[1]; at++)
        if (*at == '_' || *at == '-')
            *at = '.';
    for (const char *rest; (rest = strsep(&text, "."));) {
        if (!*rest || rest[strspn(rest, DIGITS LETTERS "_")])
            return false;
        struct atom *atoms = arena_array(arena, struct atom, strlen(rest) + 1);
        size_t len = strspn(rest, DIGITS) ? 0 : 1; /* a part that starts with a word has a zero before it */
        while (*rest)
            rest = read_atom(rest, &atoms[len++]);
        vec_push(arena, parts, (struct part){atoms, len});
    }
    return true;
}

const struct conda_version *conda_version_parse(struct arena *arena, const char *text)
{
    if (strlen(text) > LIMIT_NAME_LENGTH)
        return nullptr;
    char *local = text_lower(arena, text);
    char *release = strsep(&local, "+");
    char *epoch = strchr(release, '!') ? strsep(&release, "!") : arena_strdup(arena, "0");
    struct conda_version *version = arena_make(arena, struct conda_version);
    bool valid = !epoch[strspn(epoch, DIGITS)] && read_parts(arena, epoch, &version->release) &&
                 read_parts(arena, release, &version->release) &&
                 (!local || read_parts(arena, local, &version->local));
    return valid ? version : nullptr;
}

/* What is missing counts as zero. */
static struct atom atom_at(const struct parts *parts, size_t part, size_t index)
{
    bool exists = part < parts->len && index < parts->items[part].len;
    return exists ? parts->items[part].atoms[index] : (struct atom){};
}

static size_t part_len(const struct parts *parts, size_t part)
{
    return part < parts->len ? parts->items[part].len : 0;
}

static int compare_atoms(struct atom a, struct atom b)
{
    if (a.kind != b.kind)
        return a.kind - b.kind;
    if ((a.kind == ATOM_NUMBER && a.len != b.len) || !a.len)
        return a.len - b.len;
    int order = memcmp(a.text, b.text, (size_t)MIN(a.len, b.len));
    return order ? order : a.len - b.len;
}

static int compare_part(const struct parts *a, const struct parts *b, size_t part, size_t atoms)
{
    int order = 0;
    for (size_t i = 0; i < atoms && !order; i++)
        order = compare_atoms(atom_at(a, part, i), atom_at(b, part, i));
    return order;
}

static int compare_first(const struct parts *a, const struct parts *b, size_t count)
{
    int order = 0;
    for (size_t i = 0; i < count && !order; i++)
        order = compare_part(a, b, i, MAX(part_len(a, i), part_len(b, i)));
    return order;
}

static int compare_parts(const struct parts *a, const struct parts *b)
{
    return compare_first(a, b, MAX(a->len, b->len));
}

int conda_version_compare(const struct conda_version *a, const struct conda_version *b)
{
    int order = compare_parts(&a->release, &b->release);
    return order ? order : compare_parts(&a->local, &b->local);
}

static bool parts_start_with(const struct parts *parts, const struct parts *prefix)
{
    size_t part = prefix->len - 1, index = part_len(prefix, part) - 1;
    if (compare_first(parts, prefix, part) != 0 || compare_part(parts, prefix, part, index) != 0)
        return false;
    struct atom own = atom_at(parts, part, index), wanted = atom_at(prefix, part, index);
    if (own.kind == ATOM_WORD && wanted.kind == ATOM_WORD)
        own.len = MIN(own.len, wanted.len);
    return compare_atoms(own, wanted) == 0;
}

bool conda_version_starts_with(const struct conda_version *version, const struct conda_version *prefix)
{
    if (!prefix->local.len)
        return parts_start_with(&version->release, &prefix->release);
    return compare_parts(&version->release, &prefix->release) == 0 &&
           parts_start_with(&version->local, &prefix->local);
}
