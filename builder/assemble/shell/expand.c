/* Words: quotes, variables, command substitution and field splitting. */
#include "assemble/shell/state.h"
#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define WILDCARDS "*?["

struct expansion {
    struct shell *shell;
    struct strv *fields; /* Null if the result is not split */
    bool is_pattern;     /* quoted wildcards are then escaped */
    struct buf text;
    bool has_field; /* even an empty one, from "" */
};

static void expand_word(struct expansion *to, const char *word, bool quoted);

static void end_field(struct expansion *to)
{
    if (to->has_field && shell_spend(to->shell, 4 * sizeof(char *)))
        vec_push(to->shell->arena, to->fields,
                 arena_copy(to->shell->arena, buf_bytes(&to->text).data, to->text.len));
    to->text.len = 0;
    to->has_field = false;
}

static void add_character(struct expansion *to, char character, bool quoted)
{
    if (to->is_pattern && quoted && strchr(WILDCARDS "]\\", character))
        buf_add_text(&to->text, "\\");
    if (to->fields && !quoted && strchr("*?", character))
        shell_give_up(to->shell, "a wildcard");
    buf_add(&to->text, &character, 1);
    to->has_field = true;
}

static void add_value(struct expansion *to, const char *value, bool quoted)
{
    const char *separators = shell_variable(to->shell, "IFS")->value;
    separators = separators ? separators : " \t\n";
    if (!value || !shell_spend(to->shell, strlen(value) * (1 + strlen(separators) / 64)))
        return;
    for (; *value; value++)
        if (to->fields && !quoted && strchr(separators, *value))
            end_field(to);
        else
            add_character(to, *value, quoted);
}

static void add_arguments(struct expansion *to, bool quoted, bool each_a_field)
{
    const struct strv *arguments = &to->shell->frame->arguments;
    if (each_a_field && !arguments->len && !to->text.len)
        to->has_field = false;
    for (size_t i = 0; i < arguments->len; i++) {
        if (i && each_a_field && to->fields)
            end_field(to);
        else if (i)
            add_value(to, " ", quoted);
        to->has_field |= quoted;
        add_value(to, arguments->items[i], quoted);
    }
}

/* Null if it is unset. */
static const char *parameter(struct shell *shell, const char *name)
{
    const struct strv *arguments = &shell->frame->arguments;
    if (text_equal(name, "HOME") || text_equal(name, "USER") || text_equal(name, "PWD"))
        shell_give_up(shell, "a variable that differs from run to run");
    if (text_is_identifier(name))
        return shell_variable(shell, name)->value;
    if (*name >= '1' && *name <= '9')
        return (size_t)(*name - '1') < arguments->len ? arguments->items[*name - '1'] : nullptr;
    if (*name == '#')
        return arena_printf(shell->arena, "%zu", arguments->len);
    if (*name == '?' && shell->status != STATUS_UNKNOWN)
        return arena_printf(shell->arena, "%d", shell->status);
    shell_give_up(shell, *name == '?' ? "the result of a program" : "an expansion that is not known");
    return nullptr;
}

static size_t name_length(const char *at)
{
    return isalpha((unsigned char)*at) || *at == '_' ? strspn(at, NAME_CHARACTERS)
                                                     : *at && strchr("@*#?$!-0123456789", *at);
}

bool shell_matches(struct shell *shell, const char *pattern, const char *text)
{
    /* fnmatch may compare each character with the whole pattern. */
    size_t cost = 1 + strlen(text) * (1 + strlen(pattern)) / 64;
    return shell_spend(shell, cost) && fnmatch(pattern, text, 0) == 0;
}

/* ${X#p}, ${X##p}, ${X%p} and ${X%%p}. */
static const char *trim(struct shell *shell, const char *value, const char *operation)
{
    bool from_front = *operation == '#', longest = operation[1] == *operation;
    const char *pattern = expand_pattern(shell, operation + 1 + longest);
    size_t len = strlen(value);
    char *head = arena_strdup(shell->arena, value);
    for (size_t i = 0; i <= len && shell_spend(shell, 1); i++) {
        size_t cut = from_front == longest ? len - i : i;
        head[cut] = '\0';
        if (shell_matches(shell, pattern, from_front ? head : value + cut))
            return from_front ? value + cut : head;
        head[cut] = value[cut];
    }
    return value;
}

/* `body` is what stands between ${ and }. */
static void expand_parameter(struct expansion *to, const char *body, bool quoted)
{
    struct shell *shell = to->shell;
    const char *name = arena_copy(shell->arena, body, name_length(body)), *operation = body + strlen(name);
    if (!*operation && (*name == '@' || *name == '*')) {
        add_arguments(to, quoted, *name == '@');
        return;
    }
    const char *value = parameter(shell, name);
    bool is_set = value && (*value || *operation != ':');
    const char *choice = operation + (*operation == ':');
    if (!*operation || (is_set && (*choice == '-' || *choice == '='))) {
        add_value(to, value, quoted);
    } else if (*choice == '-' || *choice == '+') {
        if (is_set == (*choice == '+'))
            expand_word(to, choice + 1, quoted);
    } else if (*choice == '=') {
        shell_assign(shell, name, expand_text(shell, choice + 1));
        add_value(to, shell_variable(shell, name)->value, quoted);
    } else if (*name != '#' && (*operation == '#' || *operation == '%')) {
        add_value(to, trim(shell, value ? value : "", operation), quoted);
    } else {
        shell_give_up(shell, "an expansion that is not known");
    }
}

/* Expands the construct from `at` to `end`, as syntax_skip found it, and gives where to go on. */
static const char *expand_part(struct expansion *to, const char *at, const char *end, bool quoted)
{
    struct arena *arena = to->shell->arena;
    size_t len = (size_t)(end - at);
    if (*at == '\\') {
        if (quoted && !strchr("$`\"\\\n", at[1]))
            add_character(to, '\\', true);
        if (at[1] != '\n')
            add_character(to, at[1], true);
    } else if (*at == '"' || (*at == '\'' && !quoted)) {
        to->has_field = true;
        (*at == '"' ? expand_word : add_value)(to, arena_copy(arena, at + 1, len - 2), true);
    } else if (*at == '`') {
        add_value(to, run_captured(to->shell, arena_copy(arena, at + 1, len - 2)), quoted);
    } else if (*at != '$') {
        add_character(to, *at, quoted);
    } else if (text_starts_with(at, "$((") || (at[1] == '\'' && !quoted)) {
        shell_give_up(to->shell, "an expansion that is not known");
    } else if (at[1] == '(') {
        add_value(to, run_captured(to->shell, arena_copy(arena, at + 2, len - 3)), quoted);
    } else if (at[1] == '{') {
        expand_parameter(to, arena_copy(arena, at + 2, len - 3), quoted);
    } else if (name_length(end)) {
        expand_parameter(to, arena_copy(arena, end, name_length(end)), quoted);
        return end + name_length(end);
    } else {
        add_character(to, '$', quoted);
    }
    return end;
}

static void expand_word(struct expansion *to, const char *word, bool quoted)
{
    if (!shell_spend(to->shell, 4 * strlen(word)))
        return;
    if (!quoted && (*word == '~' || strstr(word, ":~")))
        shell_give_up(to->shell, "the home folder");
    while (*word && !to->shell->obstacle) {
        const char *end = syntax_skip(word, quoted);
        if (end)
            word = expand_part(to, word, end, quoted);
        else
            shell_give_up(to->shell, "a quote that is not closed");
    }
}

static const char *expand_whole(struct shell *shell, const char *word, bool is_pattern)
{
    struct expansion to = {.shell = shell, .is_pattern = is_pattern};
    expand_word(&to, word, false);
    const char *text = buf_to_text(&to.text, shell->arena);
    buf_release(&to.text);
    return text;
}

const char *expand_text(struct shell *shell, const char *word)
{
    return expand_whole(shell, word, false);
}

const char *expand_pattern(struct shell *shell, const char *word)
{
    return expand_whole(shell, word, true);
}

void expand_fields(struct shell *shell, const char *word, struct strv *fields)
{
    struct expansion to = {.shell = shell, .fields = fields};
    expand_word(&to, word, false);
    end_field(&to);
    buf_release(&to.text);
}
