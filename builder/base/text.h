/* Small operations on strings. Results that are new strings live in the arena. */
#pragma once

#include "base/vec.h"

/* Either may be null, and two NULLs are equal. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows `prefix`, or null if `text` does not start with it. */
const char *text_after(const char *text, const char *prefix);
/* Whether any of the null-terminated shell `patterns` matches. `*` also matches `/`. */
bool text_matches_any(const char *text, const char *const *patterns);
/* Whether it has a line break, a tab or another ASCII control character. */
bool text_has_control(const char *text);
/* Whether a shell takes it as a variable's name. */
bool text_is_identifier(const char *text);
struct bytes text_bytes(const char *text);

char *text_trim(struct arena *arena, const char *text);
char *text_lower(struct arena *arena, const char *text);
/* A word that a POSIX shell reads back as exactly `text`. Plain words stay bare. */
const char *text_shell_quote(struct arena *arena, const char *text);
/* The words quoted and joined into one command line. */
const char *text_shell_command(struct arena *arena, const struct strv *words);
/* "1.07 GB", in powers of ten. */
char *text_size(struct arena *arena, uint64_t bytes);
/* The reverse, for "20GB", "1.5 t" or "512MiB". */
bool text_parse_size(const char *text, uint64_t *out);
/* UTF-8 with no control character, for showing text that anyone may have written: other bytes become \xNN. */
const char *text_printable(struct arena *arena, const char *text);
/* The candidate that `typo` most likely meant, or null if none is close. */
const char *text_nearest(const char *typo, const struct strv *candidates);
