/* URLs as text. */
#pragma once

#include "base/arena.h"

/* `text` without the credentials of any URL in it: "user:password@", conda's "/t/TOKEN", and query parameters
 * that hold a token or signature. All that goes into a lock, image, message or file name passes through here.
 * `text` may be one URL, a requirement or another program's output. Null stays null. */
const char *url_scrub(struct arena *arena, const char *text);
/* The same for a shell script, in which a credential that is only `$NAME` or `$(COMMAND)` stays. */
const char *url_scrub_script(struct arena *arena, const char *script);

/* `url` with each ${NAME} replaced by that variable's value, or by nothing. */
const char *url_fill_in(struct arena *arena, const char *url);

/* Whether `text` starts with "SCHEME://". */
bool url_has_scheme(const char *text);
/* Adds a path, which is percent-encoded, to `base`. A query stays at the end. */
const char *url_append(struct arena *arena, const char *base, const char *path);
/* Percent-encodes all but letters, digits, "-._~" and what is in `keep`. */
const char *url_encode(struct arena *arena, const char *text, const char *keep);
const char *url_decode(struct arena *arena, const char *text);
/* The path that a file: URL names, or null for anything else. */
const char *url_to_path(struct arena *arena, const char *url);
