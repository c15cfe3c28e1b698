#include "format/matchspec.h"

#include "base/limits.h"
#include "base/text.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <regex.h>
#include <string.h>

#define OPERATORS "<>=!~"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

enum test_kind {
    TEST_EITHER,
    TEST_BOTH,
    TEST_PATTERN,
    TEST_PREFIX,
    TEST_OTHER_PREFIX,
    TEST_ORDER,
};

enum {
    OLDER = 1,
    SAME = 2,
    NEWER = 4,
};

enum {
    MOST_PLUSES = 8
};

struct version_test {
    enum test_kind kind;
    unsigned orders; /* those that a TEST_ORDER admits */
    const struct conda_version *version;
    const char *pattern;
    const struct version_test *left, *right;
};

/* Counted repeats and back-references can take exponential time, each nested `+` doubles the memory, and an
 * index is not trusted. */
static bool pattern_is_safe(const char *pattern)
{
    for (const char *at = pattern; (at = strchr(at, '\\')); at++)
        if (at[1] >= '1' && at[1] <= '9')
            return false;
    size_t pluses = 0;
    for (const char *at = pattern; *at; at++)
        pluses += *at == '+';
    return pluses <= MOST_PLUSES && !strchr(pattern, '{');
}

/* A glob, or a regular expression between ^ and $. */
static bool pattern_matches(const char *pattern, const char *text)
{
    if (*pattern != '^')
        return fnmatch(pattern, text, FNM_CASEFOLD) == 0;
    regex_t compiled;
    if (!pattern_is_safe(pattern) || regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return false;
    bool matches = regexec(&compiled, text, 0, nullptr, 0) == 0;
    regfree(&compiled);
    return matches;
}

static const struct version_test *new_test(struct arena *arena, struct version_test test)
{
    bool is_whole = test.version || test.pattern || (test.left && test.right);
    return is_whole ? (const void *)arena_copy(arena, &test, sizeof test) : nullptr;
}

static const struct version_test *compatible_test(struct arena *arena, char *text)
{
    struct version_test least = {TEST_ORDER, SAME | NEWER, conda_version_parse(arena, text)};
    char *last_dot = strrchr(text, '.');
    if (!last_dot)
        return nullptr;
    *last_dot = '\0';
    struct version_test series = {TEST_PREFIX, .version = conda_version_parse(arena, text)};
    return new_test(arena, (struct version_test){TEST_BOTH, .left = new_test(arena, least),
                                                 .right = new_test(arena, series)});
}

/* One operator and one version, such as ">=1.2" or "1.8.*". */
static const struct version_test *single_test(struct arena *arena, const char *text, size_t len)
{
    static const struct {
        const char *sign;
        unsigned orders;
    } signs[] = {{"", SAME},   {"==", SAME},         {"=", SAME},  {"!=", OLDER | NEWER},
                 {"<", OLDER}, {"<=", OLDER | SAME}, {">", NEWER}, {">=", SAME | NEWER}};
    size_t sign_len = strspn(text, OPERATORS);
    const char *sign = arena_copy(arena, text, sign_len);
    char *version = arena_copy(arena, text + sign_len, len - sign_len);
    bool is_open = text_ends_with(version, "*");
    for (size_t end = len - sign_len; is_open && end && strchr("*.", version[end - 1]); end--)
        version[end - 1] = '\0';
    if (text_equal(sign, "~="))
        return compatible_test(arena, version);

    struct version_test test = {TEST_ORDER, .version = conda_version_parse(arena, version)};
    for (size_t i = 0; i < ARRAY_LEN(signs); i++)
        if (text_equal(sign, signs[i].sign))
            test.orders = signs[i].orders;
    if (test.orders == SAME && ((is_open && !*version) || strchr(version, '*')))
        test = (struct version_test){TEST_PATTERN,
                                     .pattern = arena_copy(arena, text + sign_len, len - sign_len)};
    else if (!test.orders)
        return nullptr;
    else if (test.orders == SAME && (is_open || text_equal(sign, "=")))
        test.kind = TEST_PREFIX;
    else if (test.orders == (OLDER | NEWER) && is_open)
        test.kind = TEST_OTHER_PREFIX;
    return new_test(arena, test);
}

/* A list joined by "|", of lists joined by ",". The length of a spec bounds the depth. */
// NOLINTNEXTLINE(misc-no-recursion)
static const struct version_test *read_list(struct arena *arena, const char **text, enum test_kind kind)
{
    const struct version_test *first = nullptr;
    if (kind == TEST_EITHER) {
        first = read_list(arena, text, TEST_BOTH);
    } else if (**text == '(') {
        ++*text;
        first = read_list(arena, text, TEST_EITHER);
        if (!first || **text != ')')
            return nullptr;
        ++*text;
    } else {
        size_t len = strcspn(*text, ",|()");
        first = single_test(arena, *text, len);
        *text += len;
    }
    if (!first || **text != (kind == TEST_EITHER ? '|' : ','))
        return first;
    ++*text;
    return new_test(arena, (struct version_test){kind, .left = first, .right = read_list(arena, text, kind)});
}

static bool parse_test(struct arena *arena, const char *text, const struct version_test **out,
                       struct error *err)
{
    const char *rest = text;
    if (*text == '^' && pattern_is_safe(text)) {
        *out = new_test(arena, (struct version_test){TEST_PATTERN, .pattern = text});
        return true;
    }
    *out = read_list(arena, &rest, TEST_EITHER);
    return (*out && !*rest) || error_set(err, ERROR_RECIPE, "`%s` is not a range of versions", text);
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool passes(const struct version_test *test, const char *text, const struct conda_version *version)
{
    switch (test->kind) {
    case TEST_EITHER:
        return passes(test->left, text, version) || passes(test->right, text, version);
    case TEST_BOTH:
        return passes(test->left, text, version) && passes(test->right, text, version);
    case TEST_PATTERN:
        return pattern_matches(test->pattern, text);
    case TEST_PREFIX:
    case TEST_OTHER_PREFIX:
        return conda_version_starts_with(version, test->version) == (test->kind == TEST_PREFIX);
    case TEST_ORDER:
        break;
    }
    int order = conda_version_compare(version, test->version);
    return test->orders & (order < 0 ? OLDER : order > 0 ? NEWER : SAME);
}

/* Leaves only the spaces that separate a version from a build: "python >= 3.8, < 3.12" has none. */
static char *close_up(struct arena *arena, const char *text)
{
    char *tight = text_trim(arena, text), *end = tight;
    for (const char *at = tight; *at; at++) {
        bool is_space = *at == ' ' || *at == '\t';
        if (!is_space || !(strchr(OPERATORS ",|( ", end[-1]) || strchr(",|) \t", at[1])))
            *end++ = (char)(is_space ? ' ' : *at);
    }
    *end = '\0';
    return tight;
}

/* The space, or the "=" that is no operator, before a build. */
static char *find_build(char *text)
{
    char *space = strchr(text, ' '), *sign = strrchr(text, '=');
    if (space)
        return space;
    return sign && sign != text && !strchr(OPERATORS ",|(", sign[-1]) ? sign : nullptr;
}

static bool parse_version_and_build(struct arena *arena, const char *text, struct matchspec *spec,
                                    struct error *err)
{
    char *version = close_up(arena, text), *separator = find_build(version);
    if (separator) {
        *separator = '\0';
        spec->build = separator + 1;
        if (!*spec->build || strpbrk(spec->build, " <>="))
            return error_set(err, ERROR_RECIPE, "`%s` is not a build; ranges are joined by a comma",
                             spec->build);
        if (version[0] == '=' && version[1] != '=')
            version++; /* name=1.8 means 1.8.*, but name=1.8=build means exactly 1.8 */
    }
    return !*version || parse_test(arena, version, &spec->version, err);
}

static void set_channel(char *text, struct matchspec *spec)
{
    char *slash = strrchr(text, '/');
    if (slash &&
        text_matches_any(slash + 1, (const char *[]){"noarch", "linux-*", "osx-*", "win-*", nullptr})) {
        *slash = '\0';
        spec->subdir = slash + 1;
    }
    spec->channel = text_equal(text, "*") ? nullptr : text;
}

static bool set_key(struct arena *arena, const char *key, char *value, struct matchspec *spec,
                    struct error *err)
{
    if (text_equal(key, "version"))
        return parse_test(arena, close_up(arena, value), &spec->version, err);
    if (text_equal(key, "build_number"))
        return parse_test(arena, close_up(arena, value), &spec->number, err);
    if (text_equal(key, "channel"))
        set_channel(value, spec);
    else if (text_equal(key, "build"))
        spec->build = value;
    else if (text_equal(key, "subdir"))
        spec->subdir = value;
    else if (text_equal(key, "md5"))
        spec->md5 = value;
    else if (text_equal(key, "sha256"))
        spec->sha256 = value;
    else
        return error_set(err, ERROR_RECIPE,
                         "`%s` is not one of version, build, build_number, channel, subdir, md5 and sha256",
                         key);
    return true;
}

/* What follows "[": key=value, key='value']. */
static bool parse_keys(struct arena *arena, const char *text, struct matchspec *spec, struct error *err)
{
    while (*(text += strspn(text, ", ")) != ']') {
        size_t key_len = strspn(text, NAME_CHARACTERS);
        const char *value = text + key_len + strspn(text + key_len, " ");
        if (*value != '=')
            return error_set(err, ERROR_RECIPE, "brackets hold key=value pairs");
        value += 1 + strspn(value + 1, " ");
        bool quoted = *value == '"' || *value == '\'';
        const char *end = quoted ? strchr(value + 1, *value) : strpbrk(value, ", ]");
        if (!end)
            return error_set(err, ERROR_RECIPE, "a quote or bracket is not closed");
        value += quoted;
        if (!set_key(arena, arena_copy(arena, text, key_len), arena_copy(arena, value, (size_t)(end - value)),
                     spec, err))
            return false;
        text = end + quoted;
    }
    return !text[1] || error_set(err, ERROR_RECIPE, "nothing may follow the brackets");
}

const char *matchspec_name(struct arena *arena, const char *text)
{
    return text_lower(arena, arena_copy(arena, text, strspn(text, NAME_CHARACTERS)));
}

bool matchspec_parse(struct arena *arena, const char *text, struct matchspec *out, struct error *err)
{
    *out = (struct matchspec){};
    if (strlen(text) > LIMIT_PATH_LENGTH)
        return error_set(err, ERROR_RECIPE, "it is longer than %d characters", LIMIT_PATH_LENGTH);
    char *rest = text_trim(arena, text), *colons = strstr(rest, "::");
    if (colons) {
        *colons = '\0';
        set_channel(rest, out);
        rest = colons + 2;
    }
    out->name = matchspec_name(arena, rest);
    rest += strlen(out->name);
    if (!*out->name || !strchr(OPERATORS " \t[(", *rest))
        return error_set(err, ERROR_RECIPE, "it does not start with a package's name");

    const char *positional = strsep(&rest, "[");
    if (!parse_version_and_build(arena, positional, out, err) || (rest && !parse_keys(arena, rest, out, err)))
        return false;
    if (text_equal(out->build, "*"))
        out->build = nullptr;
    return !out->build || pattern_is_safe(out->build) ||
           error_set(err, ERROR_RECIPE, "a pattern may have no {count} or back-reference, and at most %d `+`",
                     MOST_PLUSES);
}

bool matchspec_admits_version(const struct matchspec *spec, const char *text,
                              const struct conda_version *version)
{
    return !spec->version || passes(spec->version, text, version);
}

static bool admits_number(const struct version_test *test, uint64_t number)
{
    scoped_arena struct arena *arena = arena_new();
    const char *text = arena_printf(arena, "%" PRIu64, number);
    return passes(test, text, conda_version_parse(arena, text));
}

bool matchspec_admits_build(const struct matchspec *spec, const struct conda_record *record)
{
    return (!spec->build || pattern_matches(spec->build, record->build)) &&
           (!spec->subdir || text_equal(spec->subdir, record->subdir)) &&
           (!spec->md5 || text_equal(spec->md5, record->md5)) &&
           (!spec->sha256 || text_equal(spec->sha256, record->sha256)) &&
           (!spec->number || admits_number(spec->number, record->build_number));
}
