/* YAML, read into jansson's values. */
#pragma once

#include "base/json.h"

/* Reads the first document; an empty one is JSON's null. Every scalar is a string, as typed, so `3.10` stays
 * "3.10"; only an empty value, `~` and `null` become null. Aliases and `<<` are expanded, within limits, and
 * a key given twice is an error. The result belongs to the arena. `name` is for errors, which are
 * ERROR_RECIPE and show the line with a caret. */
bool yaml_parse(struct arena *arena, struct bytes text, const char *name, json_t **out, struct error *err);
