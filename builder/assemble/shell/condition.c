/* test, [ and [[. Files are looked up in the image's tree, which counts as read-only. */
#include "assemble/shell/state.h"
#include "base/limits.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

struct condition {
    struct shell *shell;
    const char *const *at, *const *end;
    bool is_double;
    bool is_idle; /* the result is already known, so [[ expands nothing */
    unsigned depth;
};

static bool is_next(const struct condition *condition, size_t ahead, const char *const *patterns)
{
    return (size_t)(condition->end - condition->at) > ahead &&
           text_matches_any(condition->at[ahead], patterns);
}

static bool accept(struct condition *condition, const char *word)
{
    bool found = condition->at < condition->end && text_equal(*condition->at, word);
    condition->at += found;
    return found;
}

static const char *operand(struct condition *condition, bool is_pattern)
{
    if (condition->at == condition->end) {
        shell_give_up(condition->shell, "a test that is not known");
        return "";
    }
    const char *word = *condition->at++;
    if (!condition->is_double || condition->is_idle)
        return word;
    return is_pattern ? expand_pattern(condition->shell, word) : expand_text(condition->shell, word);
}

static bool test_file(const struct tree *tree, char letter, const char *path)
{
    const struct node *node = *path == '/' ? tree_find(tree, path) : nullptr;
    switch (letter) {
    case 'd':
        return node_is(node, TAR_DIRECTORY);
    case 'f':
        return node_is(node, TAR_FILE);
    case 's':
        return node && (!node_is(node, TAR_FILE) || node_file(node)->header.size > 0);
    case 'x':
        return node && (node_file(node)->header.mode & 0111);
    case 'h':
    case 'L':
        return *path == '/' && node_is(tree_find_link(tree, path), TAR_SYMLINK);
    case 'w':
        return false;
    default:
        return node != nullptr;
    }
}

static bool test_unary(struct condition *condition)
{
    char letter = (*condition->at++)[1];
    const char *value = operand(condition, false);
    if (letter == 'z' || letter == 'n')
        return (*value == '\0') == (letter == 'z');
    if (letter == 'v')
        return shell_variable(condition->shell, value)->value != nullptr;
    /* These are the host's, so only a running container knows. */
    if (!condition->is_idle &&
        text_matches_any(value, (const char *const[]){"/dev/*", "/proc/*", "/sys/*", nullptr}))
        shell_give_up(condition->shell, "the host's devices");
    return test_file(condition->shell->tree, letter, value);
}

static bool test_binary(struct condition *condition)
{
    const char *left = operand(condition, false), *relation = *condition->at++;
    if (*relation != '-') {
        const char *right = operand(condition, true);
        bool same =
            condition->is_double ? shell_matches(condition->shell, right, left) : text_equal(left, right);
        return same == (*relation == '=');
    }
    char *left_end, *right_end;
    const char *right = operand(condition, false);
    long a = strtol(left, &left_end, 10), b = strtol(right, &right_end, 10);
    if (!condition->is_idle && (!*left || *left_end || !*right || *right_end))
        shell_give_up(condition->shell, "arithmetic");
    const char *holding = a < b ? "-lt -le -ne" : a > b ? "-gt -ge -ne" : "-eq -le -ge";
    return strstr(holding, relation) != nullptr;
}

static bool test_or(struct condition *condition);

static bool test_primary(struct condition *condition)
{
    static const char *const binary[] = {"=", "==", "!=", "-eq", "-ne", "-[lg][te]", nullptr};
    static const char *const unary[] = {"-[znvdfsxhLwer]", nullptr}, *const any[] = {"*", nullptr};
    if (is_next(condition, 1, binary) && is_next(condition, 2, any))
        return test_binary(condition);
    if (!is_next(condition, 1, any) || ++condition->depth > LIMIT_NESTING)
        return *operand(condition, false) != '\0';

    bool result;
    if (accept(condition, "!")) {
        result = !test_primary(condition);
    } else if (accept(condition, "(")) {
        result = test_or(condition);
        if (!accept(condition, ")"))
            shell_give_up(condition->shell, "a test that is not known");
    } else {
        result = is_next(condition, 0, unary) ? test_unary(condition) : *operand(condition, false) != '\0';
    }
    condition->depth--;
    return result;
}

static bool test_and(struct condition *condition)
{
    bool result = test_primary(condition), was_idle = condition->is_idle;
    while (accept(condition, condition->is_double ? "&&" : "-a")) {
        condition->is_idle = was_idle || !result;
        result &= test_primary(condition);
    }
    condition->is_idle = was_idle;
    return result;
}

static bool test_or(struct condition *condition)
{
    bool result = test_and(condition), was_idle = condition->is_idle;
    while (accept(condition, condition->is_double ? "||" : "-o")) {
        condition->is_idle = was_idle || result;
        result |= test_and(condition);
    }
    condition->is_idle = was_idle;
    return result;
}

int condition_test(struct shell *shell, const struct strv *words, bool is_double)
{
    if (!words->len)
        return 1;
    struct condition condition = {shell, words->items, words->items + words->len, is_double};
    bool result = test_or(&condition);
    if (condition.at != condition.end)
        shell_give_up(shell, "a test that is not known");
    return !result;
}
