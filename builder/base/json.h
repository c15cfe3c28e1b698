/* jansson, joined to cudabox's arenas, errors and lists. */
#pragma once

#include "base/error.h"
#include "base/map.h"

#include <jansson.h>

/* Hands the reference to the arena, so that the value and its strings last as long as that does. */
json_t *json_keep(struct arena *arena, json_t *value);

/* The result belongs to the arena. `name` is for errors, which are ERROR_INTEGRITY. */
bool json_parse(struct arena *arena, struct bytes text, const char *name, json_t **out, struct error *err);
bool json_read_file(struct arena *arena, const char *path, json_t **out, struct error *err);

/* Indented, with keys in the order they were set and a final newline: for people and for diffs. */
const char *json_pretty(struct arena *arena, const json_t *value);
const char *json_compact(struct arena *arena, const json_t *value);
bool json_write_file(const char *path, const json_t *value, struct error *err);
/* To stdout. */
void json_print(const json_t *value);

/* These take a null `object`, and give null, 0 or nothing where the member is missing or of another type. */
const char *json_text(const json_t *object, const char *key);
int64_t json_number(const json_t *object, const char *key);
struct strv json_strings(struct arena *arena, const json_t *object, const char *key);

/* New references. The map's values are strings. */
json_t *json_from_strv(const struct strv *strings);
json_t *json_from_map(const struct map *strings);
