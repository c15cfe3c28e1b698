/* Statements. Each function gives the statement's exit status. */
#include "assemble/shell/state.h"
#include "base/limits.h"
#include "base/text.h"

#include <string.h>

enum {
    STATEMENT_COST = 256,
    PARSING_COST = 64, /* for each byte: a script of short words makes many statements */
    DEEPEST = 4 * LIMIT_NESTING,
    LONGEST_SCRIPT = 256 * KIB
};

static int run(struct shell *shell, const struct statement *statement);

/* Whether a statement succeeds, where the script goes on differently if it does not. */
static bool holds(struct shell *shell, int status)
{
    if (status == STATUS_UNKNOWN)
        shell_give_up(shell, "the result of a program");
    return status == 0;
}

/* The length of NAME in NAME=value or NAME+=value, or 0. */
static size_t assigned_name(struct shell *shell, const char *word)
{
    size_t len = strcspn(word, "+=[");
    bool assigns = word[len] == '=' || text_starts_with(word + len, "+=");
    if (!text_is_identifier(arena_copy(shell->arena, word, len)))
        return 0;
    if (word[len] == '[')
        shell_give_up(shell, "an array");
    return assigns ? len : 0;
}

static void assign(struct shell *shell, const char *word)
{
    size_t len = assigned_name(shell, word);
    const char *name = arena_copy(shell->arena, word, len),
               *value = expand_text(shell, strchr(word, '=') + 1);
    const char *old = shell_variable(shell, name)->value;
    if (word[len] == '+' && old && shell_spend(shell, strlen(old)))
        value = arena_printf(shell->arena, "%s%s", old, value);
    shell_assign(shell, name, value);
}

static int call(struct shell *shell, const struct statement *body, const struct strv *arguments)
{
    struct frame frame = {.arguments = *arguments}, *caller = shell->frame;
    shell->frame = &frame;
    int status = run(shell, body);
    shell->frame = caller;
    map_each(entry, &frame.hidden)
        shell_set(shell, entry->key, *(const struct variable *)entry->value);
    if (shell->jump == JUMP_RETURN)
        shell->jump = JUMP_NONE;
    return status;
}

static int skip_program(struct shell *shell, const char *name)
{
    if (shell->output)
        shell_give_up(shell, arena_printf(shell->arena, "the output of `%s`", name));
    else if (shell_spend(shell, shell->programs.len))
        strv_add_unique(shell->arena, &shell->programs, name);
    return STATUS_UNKNOWN;
}

static int run_command(struct shell *shell, const struct statement *command)
{
    const char *const *word = command->words.items;
    while (*word && assigned_name(shell, *word))
        word++;
    if (!*word) {
        vec_each(assignment, &command->words)
            assign(shell, *assignment);
        return 0;
    }

    bool has_own_variables = word != command->words.items;
    struct strv fields = {};
    while (*word && !fields.len)
        expand_fields(shell, *word++, &fields);
    if (!fields.len)
        return 0;
    const struct statement *function = map_get(&shell->functions, fields.items[0]);
    const struct builtin *builtin = function ? nullptr : builtin_find(fields.items[0]);
    if (!function && !builtin)
        return skip_program(shell, fields.items[0]);
    if (builtin && builtin->only_prints && !shell->output && !text_equal(*word, "-v"))
        return 0;
    if (has_own_variables || (builtin && builtin->only_prints && !shell->output))
        shell_give_up(shell, "a command that is not known");

    for (; *word; word++)
        if (builtin && builtin->declares && assigned_name(shell, *word))
            vec_push(shell->arena, &fields, expand_text(shell, *word));
        else
            expand_fields(shell, *word, &fields);
    struct strv arguments = {fields.items + 1, fields.len - 1};
    if (shell->obstacle)
        return 1;
    return function ? call(shell, function, &arguments) : builtin->run(shell, &arguments);
}

static int run_sequence(struct shell *shell, const struct statement *sequence)
{
    int status = 0;
    for (size_t i = 0; i < sequence->parts.len && !shell->jump; i++)
        status = run(shell, sequence->parts.items[i]);
    return status;
}

static int run_isolated(struct shell *shell, const struct statement *statement, const char *input,
                        struct buf *output)
{
    struct map variables = shell_snapshot(shell);
    const char *outer_input = shell->input;
    struct buf *outer_output = shell->output;
    shell->input = input;
    shell->output = output;
    int status = run(shell, statement);
    shell->input = outer_input;
    shell->output = outer_output;
    shell->variables = variables;
    shell->jump = shell->obstacle ? JUMP_GIVE_UP : JUMP_NONE;
    return status;
}

static int run_pipeline(struct shell *shell, const struct statement *pipeline)
{
    /* Its commands run in subshells, so they set nothing here. */
    if (!shell->output)
        return STATUS_UNKNOWN;
    const char *input = shell->input;
    for (size_t i = 0; i + 1 < pipeline->parts.len; i++) {
        scoped_buf struct buf piped = {};
        run_isolated(shell, pipeline->parts.items[i], input, &piped);
        input = buf_to_text(&piped, shell->arena);
        shell_spend(shell, piped.len);
    }
    return run_isolated(shell, pipeline->parts.items[pipeline->parts.len - 1], input, shell->output);
}

static int run_chain(struct shell *shell, const struct statement *chain)
{
    int status = run(shell, chain->parts.items[0]);
    for (size_t i = 1; i < chain->parts.len && !shell->jump; i++) {
        const struct statement *next = chain->parts.items[i];
        bool is_or = text_equal(chain->words.items[i - 1], "||");
        bool is_true = next->kind == STATEMENT_COMMAND && next->words.len == 1 &&
                       text_matches_any(next->words.items[0], (const char *const[]){"true", ":", nullptr});
        if (is_or && is_true)
            status = 0;
        else if (holds(shell, status) != is_or)
            status = run(shell, next);
    }
    return status;
}

static int run_if(struct shell *shell, const struct statement *statement)
{
    size_t i = 0;
    for (; i + 1 < statement->parts.len; i += 2)
        if (holds(shell, run(shell, statement->parts.items[i])))
            return run(shell, statement->parts.items[i + 1]);
    return i < statement->parts.len ? run(shell, statement->parts.items[i]) : 0;
}

/* Whether the loop goes on. */
static bool run_iteration(struct shell *shell, const struct statement *body, int *status)
{
    *status = run(shell, body);
    enum jump jump = shell->jump;
    if (jump == JUMP_BREAK || jump == JUMP_CONTINUE)
        shell->jump = JUMP_NONE;
    return jump == JUMP_NONE || jump == JUMP_CONTINUE;
}

static int run_while(struct shell *shell, const struct statement *loop)
{
    int status = 0;
    while (holds(shell, run(shell, loop->parts.items[0])) &&
           run_iteration(shell, loop->parts.items[1], &status))
        continue;
    return status;
}

static int run_for(struct shell *shell, const struct statement *loop)
{
    struct strv values = {};
    for (size_t i = 1; i < loop->words.len; i++)
        expand_fields(shell, loop->words.items[i], &values);
    int status = 0;
    vec_each(value, &values) {
        shell_assign(shell, loop->words.items[0], *value);
        if (!run_iteration(shell, loop->parts.items[0], &status))
            break;
    }
    return status;
}

static int run_case(struct shell *shell, const struct statement *statement)
{
    const char *subject = expand_text(shell, statement->words.items[0]);
    vec_each(arm, &statement->parts)
        vec_each(pattern, &(*arm)->words)
            if (shell_matches(shell, expand_pattern(shell, *pattern), subject))
                return run(shell, *arm);
    return 0;
}

static int dispatch(struct shell *shell, const struct statement *statement)
{
    switch (statement->kind) {
    case STATEMENT_COMMAND:
        return run_command(shell, statement);
    case STATEMENT_CONDITION:
        return condition_test(shell, &statement->words, true);
    case STATEMENT_SEQUENCE:
        return run_sequence(shell, statement);
    case STATEMENT_SUBSHELL:
        return run_isolated(shell, statement->parts.items[0], shell->input, shell->output);
    case STATEMENT_PIPELINE:
        return run_pipeline(shell, statement);
    case STATEMENT_NOT:
        return holds(shell, run(shell, statement->parts.items[0]));
    case STATEMENT_CHAIN:
        return run_chain(shell, statement);
    case STATEMENT_IF:
        return run_if(shell, statement);
    case STATEMENT_WHILE:
        return run_while(shell, statement);
    case STATEMENT_FOR:
        return run_for(shell, statement);
    case STATEMENT_CASE:
        return run_case(shell, statement);
    case STATEMENT_FUNCTION:
        map_put(shell->arena, &shell->functions, statement->words.items[0], statement->parts.items[0]);
        break;
    }
    return 0;
}

static int run(struct shell *shell, const struct statement *statement)
{
    if (shell->depth >= DEEPEST)
        shell_give_up(shell, "too deep a recursion");
    if (shell->jump || !shell_spend(shell, STATEMENT_COST * (1 + statement->words.len)))
        return 1;
    struct buf *output = shell->output;
    shell->output = statement->is_redirected ? nullptr : output;
    shell->depth++;
    shell->status = dispatch(shell, statement);
    shell->depth--;
    shell->output = output;
    return shell->status;
}

static const struct statement *parse(struct shell *shell, const char *script)
{
    static const struct statement nothing = {.kind = STATEMENT_SEQUENCE};
    bool affordable = shell_spend(shell, strlen(script) * PARSING_COST);
    const struct statement *parsed = affordable ? syntax_parse(shell->arena, script) : nullptr;
    if (!parsed)
        shell_give_up(shell, "syntax that is not known");
    return parsed ? parsed : &nothing;
}

int run_script(struct shell *shell, const char *script)
{
    return run(shell, parse(shell, script));
}

int run_file(struct shell *shell, const char *path)
{
    scoped_error struct error err = {};
    const struct node *node = tree_find(shell->tree, path);
    struct bytes script;
    if (!node_is(node, TAR_FILE) || node_file(node)->header.size > LONGEST_SCRIPT ||
        !shell_spend(shell, node_file(node)->content.data ? 0 : node->piece->unpacked_size / KIB) ||
        !tree_read_file(shell->tree, path, &script, &err)) {
        shell_give_up(shell, "a script that is missing or too long");
        return 1;
    }
    int status = run_script(shell, (const char *)script.data);
    if (shell->jump == JUMP_RETURN)
        shell->jump = JUMP_NONE;
    return status;
}

const char *run_captured(struct shell *shell, const char *script)
{
    scoped_buf struct buf output = {};
    run_isolated(shell, parse(shell, script), nullptr, &output);
    while (output.len && output.data[output.len - 1] == '\n')
        output.data[--output.len] = '\0';
    return buf_to_text(&output, shell->arena);
}
