/* A shell script as a tree of statements. Words stay as they were typed until they are expanded. */
#pragma once

#include "base/vec.h"

enum statement_kind {
    STATEMENT_COMMAND,   /* words */
    STATEMENT_CONDITION, /* words, between [[ and ]] */
    STATEMENT_SEQUENCE,  /* parts */
    STATEMENT_SUBSHELL,  /* parts: the body */
    STATEMENT_PIPELINE,  /* parts */
    STATEMENT_NOT,       /* parts: the operand */
    STATEMENT_CHAIN,     /* parts; words: the && or || before each but the first */
    STATEMENT_IF,        /* parts: a condition and its body for each branch, then perhaps the else */
    STATEMENT_WHILE,     /* parts: the condition, the body */
    STATEMENT_FOR,       /* words: the variable, then its values; parts: the body */
    STATEMENT_CASE,      /* words: the subject; parts: sequences whose words are their patterns */
    STATEMENT_FUNCTION,  /* words: the name; parts: the body */
};

struct statement {
    enum statement_kind kind;
    struct strv words;
    VEC(const struct statement *) parts;
    bool is_redirected; /* its input or output, and not only its errors */
};

/* Null for a script that is malformed, too deep, or has syntax beyond these statements. */
const struct statement *syntax_parse(struct arena *arena, const char *script);
/* Past the character at `at`, or the whole escape, quotation or expansion that starts there. Null if that is
 * not closed. */
const char *syntax_skip(const char *at, bool in_quotes);
