/* As much of TOML as a pylock.toml needs: no dotted keys and no strings that span lines. */
#pragma once

#include "base/json.h"

/* Whole numbers and booleans keep their types; dates and other bare values become strings. The result belongs
 * to the arena. Errors are ERROR_INTEGRITY. */
bool toml_parse(struct arena *arena, const char *text, json_t **out, struct error *err);
