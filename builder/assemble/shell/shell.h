/* Follows the part of bash that activation scripts use, to learn which variables they set. It sees only the
 * image's tree, starts no program, and gives up on a script rather than guess.
 *
 * Known: assignments, quoting, ${X:-y} and its kin, ${X#y}, $(…), if, for, while, case, functions, [ and [[,
 * eval, and the commands in builtins.c. Time and memory are bounded whatever the script. */
#pragma once

#include "piece/tree.h"

struct shell;

struct shell *shell_new(struct arena *arena, const struct tree *tree);
/* Both are borrowed. */
void shell_export(struct shell *shell, const char *name, const char *value);
/* Follows a script in the tree. Gives null, or what it could not follow; then the variables are as before.
 * `programs` gets the other programs that it calls. No variable depends on them. */
const char *shell_source(struct shell *shell, const char *path, struct strv *programs);
/* The same for a script in memory. */
const char *shell_follow(struct shell *shell, const char *script, struct strv *programs);
/* Name → value, in the order that they were first set. */
struct map shell_exported(const struct shell *shell);
