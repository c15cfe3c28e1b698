#include "requirement.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_CLAUSE = 128,
};

/* A comparison's outcome, and an operator as the set of outcomes that it accepts. */
enum order {
    LESS = 1,
    EQUAL = 2,
    GREATER = 4,
};

static unsigned parse_operator(const char *text, size_t length)
{
    static const struct {
        const char *text;
        unsigned accepts;
    } operators[] = {{"=", EQUAL},         {"!=", LESS | GREATER}, {"<", LESS},
                     {"<=", LESS | EQUAL}, {">", GREATER},         {">=", GREATER | EQUAL}};
    for (size_t i = 0; i < sizeof operators / sizeof *operators; i++)
        if (strlen(operators[i].text) == length && strncmp(operators[i].text, text, length) == 0)
            return operators[i].accepts;
    return 0;
}

static bool is_version(const char *text)
{
    return *text && text[strspn(text, "0123456789.")] == '\0';
}

static unsigned long long next_field(const char **version)
{
    char *end = nullptr;
    unsigned long long field = strtoull(*version, &end, 10);
    *version = end + (*end == '.');
    return field;
}

static enum order compare_versions(const char *a, const char *b)
{
    while (*a || *b) {
        unsigned long long from_a = next_field(&a);
        unsigned long long from_b = next_field(&b);
        if (from_a != from_b)
            return from_a < from_b ? LESS : GREATER;
    }
    return EQUAL;
}

static enum verdict evaluate_brand(const char *brand, unsigned accepts, const char *value)
{
    if (accepts != EQUAL && accepts != (LESS | GREATER))
        return VERDICT_INVALID;
    if (!*brand)
        return VERDICT_UNKNOWN;
    return (strcasecmp(brand, value) == 0) == (accepts == EQUAL) ? VERDICT_MET : VERDICT_UNMET;
}

static enum verdict evaluate_version(const char *version, unsigned accepts, const char *value)
{
    if (!is_version(value))
        return VERDICT_INVALID;
    if (!is_version(version))
        return VERDICT_UNKNOWN;
    return (accepts & compare_versions(version, value)) ? VERDICT_MET : VERDICT_UNMET;
}

static enum verdict evaluate_clause(const char *text, size_t length, const struct host_facts *host)
{
    char key[MAX_CLAUSE] = "";
    if (length >= sizeof key)
        return VERDICT_INVALID;
    memcpy(key, text, length);

    char *sign = key + strcspn(key, "<>=!");
    const char *value = sign + strspn(sign, "<>=!");
    unsigned accepts = parse_operator(sign, (size_t)(value - sign));
    if (!accepts || !*value)
        return VERDICT_INVALID;
    *sign = '\0';

    if (strcasecmp(key, "cuda") == 0)
        return evaluate_version(host->cuda, accepts, value);
    if (strcasecmp(key, "driver") == 0)
        return evaluate_version(host->driver, accepts, value);
    if (strcasecmp(key, "arch") == 0)
        return evaluate_version(host->arch, accepts, value);
    if (strcasecmp(key, "brand") == 0)
        return evaluate_brand(host->brand, accepts, value);
    return VERDICT_INVALID;
}

/* The clauses from `text` to the next space. */
static enum verdict evaluate_alternative(const char *text, const struct host_facts *host)
{
    enum verdict all = VERDICT_MET;
    for (text += strspn(text, ","); *text && *text != ' '; text += strspn(text, ",")) {
        size_t length = strcspn(text, ", ");
        enum verdict clause = evaluate_clause(text, length, host);
        if (clause == VERDICT_UNMET || clause == VERDICT_INVALID)
            return clause;
        if (clause == VERDICT_UNKNOWN)
            all = clause;
        text += length;
    }
    return all;
}

enum verdict requirement_evaluate(const char *expression, const struct host_facts *host)
{
    const char *text = expression + strspn(expression, " ");
    enum verdict any = *text ? VERDICT_UNMET : VERDICT_MET;
    for (; *text; text += strspn(text, " ")) {
        enum verdict alternative = evaluate_alternative(text, host);
        if (alternative == VERDICT_MET || alternative == VERDICT_INVALID)
            return alternative;
        if (alternative == VERDICT_UNKNOWN)
            any = alternative;
        text += strcspn(text, " ");
    }
    return any;
}
