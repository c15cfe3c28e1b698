/* NVIDIA's and glibc's versions: numbers joined by dots. Package formats order their own versions elsewhere.
 */
#pragma once

#include "base/arena.h"

/* One to four numbers of at most six digits, and nothing else. */
bool version_is_valid(const char *text);
/* The sign is as for strcmp. A missing field counts as 0, and what follows the numbers is ignored. */
int version_compare(const char *a, const char *b);
/* Whether `version` starts with the whole fields of `prefix`: 12.4.1 has "12", "12.4" and "", but not
 * "12.41".
 */
bool version_has_prefix(const char *version, const char *prefix);
/* Whether it is `from` or newer, and older than `below` unless that is null. */
bool version_is_within(const char *version, const char *from, const char *below);
size_t version_fields(const char *version);
/* Field 0 is the major. 0 if it is missing. */
unsigned version_field(const char *version, size_t index);
/* At most the first `fields` fields. */
const char *version_truncate(struct arena *arena, const char *version, size_t fields);
/* The dotted number that directly follows `marker` in `text`, or null. */
const char *version_after(struct arena *arena, const char *text, const char *marker);
/* Ascending, for vec_sort on a strv. */
int version_order(const void *a, const void *b);
