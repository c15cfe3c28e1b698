/* What the parts of the shell share. Nothing here returns an error: a part that cannot go on calls
 * shell_give_up, and everything unwinds. */
#pragma once

#include "assemble/shell/shell.h"
#include "assemble/shell/syntax.h"

/* The status of a program that was not run. */
#define STATUS_UNKNOWN (-1)

struct variable {
    const char *value; /* Null if it is unset */
    bool is_exported;
};

enum jump {
    JUMP_NONE,
    JUMP_CONTINUE,
    JUMP_BREAK,
    JUMP_RETURN,
    JUMP_GIVE_UP
};

/* One call of a function. */
struct frame {
    struct strv arguments;
    struct map hidden; /* name → the variable that `local` hid */
};

struct shell {
    struct arena *arena;
    const struct tree *tree;
    struct map variables; /* name → struct variable, which is replaced and never changed */
    struct map functions; /* name → struct statement */
    struct frame *frame;
    const char *input;  /* from the pipe; null outside one */
    struct buf *output; /* Null while nobody reads it */
    struct strv programs;

    int status;
    enum jump jump;
    const char *obstacle;
    size_t budget; /* roughly, the bytes that all scripts together may still handle */
    unsigned depth;
};

/* `what` completes "it uses …". The first reason stays. */
void shell_give_up(struct shell *shell, const char *what);
/* False once the budget is spent, or the shell has given up for any other reason. */
bool shell_spend(struct shell *shell, size_t cost);

/* Never null. */
const struct variable *shell_variable(const struct shell *shell, const char *name);
void shell_assign(struct shell *shell, const char *name, const char *value);
void shell_set(struct shell *shell, const char *name, struct variable variable);

/* A copy of `variables`, to put back later. */
struct map shell_snapshot(struct shell *shell);

/* run.c */
int run_script(struct shell *shell, const char *script);
int run_file(struct shell *shell, const char *path);
/* What the script prints, as for $(…). */
const char *run_captured(struct shell *shell, const char *script);

/* expand.c: a word as one string, as a pattern for shell_matches, or split into `fields`. */
const char *expand_text(struct shell *shell, const char *word);
const char *expand_pattern(struct shell *shell, const char *word);
void expand_fields(struct shell *shell, const char *word, struct strv *fields);
bool shell_matches(struct shell *shell, const char *pattern, const char *text);

/* condition.c: `[`'s expanded arguments, or the words of `[[` as they were typed. */
int condition_test(struct shell *shell, const struct strv *words, bool is_double);

/* builtins.c */
struct builtin {
    const char *name;
    int (*run)(struct shell *shell, const struct strv *arguments);
    bool declares;    /* its NAME=value arguments are not split */
    bool only_prints; /* so it can be skipped when nobody reads */
};

/* Null for a program. */
const struct builtin *builtin_find(const char *name);
