/* Text files as people's editors save them. */
#pragma once

#include "base/error.h"

/* Gives UTF-8 with LF line ends and no byte-order mark, from that or from UTF-16, CRLF or CR. `name` is for
 * errors, which are ERROR_RECIPE. */
bool text_file_decode(struct arena *arena, const char *name, struct bytes saved, const char **out,
                      struct error *err);
bool text_file_read(struct arena *arena, const char *path, size_t limit, const char **out, struct error *err);
