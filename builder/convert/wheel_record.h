/* RECORD, the CSV file that lists a Python distribution's files. A row is a path and its "proof": the two
 * fields "sha256=…,SIZE", both of which may be empty. */
#pragma once

#include "base/map.h"

#define RECORD_NO_PROOF ","

/* Path → proof. Malformed rows are left out. */
struct map record_parse(struct arena *arena, const char *text);
/* Sorted by path. */
struct bytes record_format(struct arena *arena, const struct map *rows);
const char *record_proof(struct arena *arena, struct bytes content);
