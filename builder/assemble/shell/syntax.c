#include "assemble/shell/syntax.h"

#include "base/limits.h"
#include "base/text.h"

#include <string.h>

#define OPERATORS "\n;&|<>()"

struct parser {
    struct arena *arena;
    const char *at;
    const char *token; /* "" at the end, and after a failure */
    unsigned depth;
    bool failed;
};

static const char *skip(const char *at, bool in_quotes, unsigned depth);

static const char *skip_to(const char *at, char closer, bool in_quotes, unsigned depth)
{
    if (depth > LIMIT_NESTING)
        return nullptr;
    while (at && *at && *at != closer)
        at = closer == ')' && *at == '(' ? skip_to(at + 1, ')', false, depth + 1)
                                         : skip(at, in_quotes, depth + 1);
    return at && *at ? at + 1 : nullptr;
}

static const char *skip(const char *at, bool in_quotes, unsigned depth)
{
    if (*at == '\\')
        return at[1] ? at + 2 : nullptr;
    if (*at == '`' || (*at == '\'' && !in_quotes)) {
        const char *end = strchr(at + 1, *at);
        return end ? end + 1 : nullptr;
    }
    if (*at == '"')
        return skip_to(at + 1, '"', true, depth);
    if (*at == '$' && (at[1] == '{' || at[1] == '('))
        return skip_to(at + 2, at[1] == '{' ? '}' : ')', in_quotes && at[1] == '{', depth);
    return at + 1;
}

const char *syntax_skip(const char *at, bool in_quotes)
{
    return skip(at, in_quotes, 0);
}

static void fail(struct parser *parser)
{
    parser->failed = true;
    parser->at = parser->token = "";
}

static size_t operator_length(const char *at)
{
    static const char *const longer[] = {"&&",  "||", ";;",  "<<", "&>>", "&>", "2>>",
                                         "2>&", "2>", "1>&", "1>", ">>",  ">&"};
    for (size_t i = 0; i < ARRAY_LEN(longer); i++)
        if (text_starts_with(at, longer[i]))
            return strlen(longer[i]);
    return *at && strchr(OPERATORS, *at);
}

/* Gives the current token and moves to the next. */
static const char *advance(struct parser *parser)
{
    const char *taken = parser->token, *start = parser->at + strspn(parser->at, " \t");
    while (text_starts_with(start, "\\\n"))
        start += 2 + strspn(start + 2, " \t");
    if (*start == '#')
        start += strcspn(start, "\n");
    const char *end = start + operator_length(start);
    if (end == start)
        while (end && *end && !strchr(OPERATORS " \t", *end))
            end = syntax_skip(end, false);
    if (end) {
        parser->token = arena_copy(parser->arena, start, (size_t)(end - start));
        parser->at = end;
    } else {
        fail(parser);
    }
    return taken;
}

static bool accept(struct parser *parser, const char *token)
{
    return text_equal(parser->token, token) && advance(parser);
}

static void expect(struct parser *parser, const char *token)
{
    if (!accept(parser, token))
        fail(parser);
}

static bool at_word(const struct parser *parser)
{
    return *parser->token && !operator_length(parser->token);
}

static void skip_newlines(struct parser *parser)
{
    while (accept(parser, "\n"))
        continue;
}

static struct statement *new_statement(const struct parser *parser, enum statement_kind kind)
{
    struct statement *statement = arena_make(parser->arena, struct statement);
    statement->kind = kind;
    return statement;
}

static void add_part(const struct parser *parser, struct statement *statement, const struct statement *part)
{
    vec_push(parser->arena, &statement->parts, part);
}

static void take_word(struct parser *parser, struct statement *statement)
{
    if (!at_word(parser))
        fail(parser);
    vec_push(parser->arena, &statement->words, advance(parser));
}

static bool take_redirection(struct parser *parser, struct statement *statement)
{
    if (!operator_length(parser->token) || !strpbrk(parser->token, "<>") || text_equal(parser->token, "<<"))
        return false;
    statement->is_redirected |= *advance(parser) != '2';
    if (!at_word(parser))
        fail(parser);
    advance(parser);
    return true;
}

static struct statement *parse_sequence(struct parser *parser);

static struct statement *parse_until(struct parser *parser, const char *closer)
{
    struct statement *sequence = parse_sequence(parser);
    expect(parser, closer);
    return sequence;
}

static struct statement *parse_if(struct parser *parser)
{
    struct statement *statement = new_statement(parser, STATEMENT_IF);
    do {
        add_part(parser, statement, parse_until(parser, "then"));
        add_part(parser, statement, parse_sequence(parser));
    } while (accept(parser, "elif"));
    if (accept(parser, "else"))
        add_part(parser, statement, parse_sequence(parser));
    expect(parser, "fi");
    return statement;
}

static struct statement *parse_while(struct parser *parser)
{
    struct statement *statement = new_statement(parser, STATEMENT_WHILE);
    add_part(parser, statement, parse_until(parser, "do"));
    add_part(parser, statement, parse_until(parser, "done"));
    return statement;
}

static struct statement *parse_for(struct parser *parser)
{
    struct statement *statement = new_statement(parser, STATEMENT_FOR);
    take_word(parser, statement);
    expect(parser, "in");
    while (at_word(parser))
        take_word(parser, statement);
    accept(parser, ";");
    skip_newlines(parser);
    expect(parser, "do");
    add_part(parser, statement, parse_until(parser, "done"));
    return statement;
}

static struct statement *parse_case(struct parser *parser)
{
    struct statement *statement = new_statement(parser, STATEMENT_CASE);
    take_word(parser, statement);
    expect(parser, "in");
    for (skip_newlines(parser); !parser->failed && !accept(parser, "esac"); skip_newlines(parser)) {
        struct statement patterns = {};
        accept(parser, "(");
        do
            take_word(parser, &patterns);
        while (accept(parser, "|"));
        expect(parser, ")");
        struct statement *arm = parse_sequence(parser);
        arm->words = patterns.words;
        add_part(parser, statement, arm);
        accept(parser, ";;");
    }
    return statement;
}

static struct statement *parse_condition(struct parser *parser)
{
    struct statement *statement = new_statement(parser, STATEMENT_CONDITION);
    for (skip_newlines(parser); *parser->token && !text_equal(parser->token, "]]"); skip_newlines(parser))
        vec_push(parser->arena, &statement->words, advance(parser));
    expect(parser, "]]");
    return statement;
}

static struct statement *parse_subshell(struct parser *parser)
{
    struct statement *statement = new_statement(parser, STATEMENT_SUBSHELL);
    add_part(parser, statement, parse_until(parser, ")"));
    return statement;
}

/* A command, or the definition of a function: they start alike. */
static struct statement *parse_command(struct parser *parser)
{
    struct statement *statement = new_statement(parser, STATEMENT_COMMAND);
    bool is_function = accept(parser, "function");
    take_word(parser, statement);
    if (accept(parser, "(")) {
        expect(parser, ")");
        is_function = true;
    }
    if (is_function) {
        statement->kind = STATEMENT_FUNCTION;
        skip_newlines(parser);
        expect(parser, "{");
        add_part(parser, statement, parse_until(parser, "}"));
        return statement;
    }
    for (;;)
        if (at_word(parser))
            take_word(parser, statement);
        else if (!take_redirection(parser, statement))
            return statement;
}

static struct statement *parse_statement(struct parser *parser)
{
    struct statement *statement = accept(parser, "if")      ? parse_if(parser)
                                  : accept(parser, "while") ? parse_while(parser)
                                  : accept(parser, "for")   ? parse_for(parser)
                                  : accept(parser, "case")  ? parse_case(parser)
                                  : accept(parser, "[[")    ? parse_condition(parser)
                                  : accept(parser, "(")     ? parse_subshell(parser)
                                  : accept(parser, "{")     ? parse_until(parser, "}")
                                                            : parse_command(parser);
    while (take_redirection(parser, statement))
        continue;
    return statement;
}

static const struct statement *parse_pipeline(struct parser *parser)
{
    struct statement *negation = accept(parser, "!") ? new_statement(parser, STATEMENT_NOT) : nullptr;
    struct statement *pipeline = new_statement(parser, STATEMENT_PIPELINE);
    do {
        skip_newlines(parser);
        add_part(parser, pipeline, parse_statement(parser));
    } while (accept(parser, "|"));
    const struct statement *operand = pipeline->parts.len > 1 ? pipeline : pipeline->parts.items[0];
    if (negation)
        add_part(parser, negation, operand);
    return negation ? negation : operand;
}

static const struct statement *parse_chain(struct parser *parser)
{
    struct statement *chain = new_statement(parser, STATEMENT_CHAIN);
    add_part(parser, chain, parse_pipeline(parser));
    while (text_equal(parser->token, "&&") || text_equal(parser->token, "||")) {
        vec_push(parser->arena, &chain->words, advance(parser));
        skip_newlines(parser);
        add_part(parser, chain, parse_pipeline(parser));
    }
    return chain->parts.len > 1 ? chain : chain->parts.items[0];
}

static struct statement *parse_sequence(struct parser *parser)
{
    static const char *const closers[] = {"",     "then", "elif", "else", "fi", "do",
                                          "done", "esac", ";;",   "}",    ")",  nullptr};
    struct statement *sequence = new_statement(parser, STATEMENT_SEQUENCE);
    if (++parser->depth > LIMIT_NESTING)
        fail(parser);
    for (skip_newlines(parser); !text_matches_any(parser->token, closers); skip_newlines(parser)) {
        add_part(parser, sequence, parse_chain(parser));
        accept(parser, ";");
    }
    parser->depth--;
    return sequence;
}

const struct statement *syntax_parse(struct arena *arena, const char *script)
{
    struct parser parser = {.arena = arena, .at = script, .token = ""};
    advance(&parser);
    const struct statement *sequence = parse_sequence(&parser);
    return parser.failed || *parser.token ? nullptr : sequence;
}
