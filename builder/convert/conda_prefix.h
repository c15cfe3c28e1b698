/* conda packages are built under a long placeholder path, which installing replaces with the real prefix. */
#pragma once

#include "base/stream.h"

#define CONDA_PREFIX "/opt/conda"
/* In a record under conda-meta/: each file that holds the prefix → the longest prefix that it has room for,
 * or 0 if it is text. */
#define CONDA_PREFIX_FILES "prefix_files"

/* A text file, which changes its length. */
void conda_prefix_replace_text(struct bytes text, const char *placeholder, struct buf *out);
/* A binary file, which keeps its length: each C string that shrinks is padded with NULs. The placeholder must
 * be no shorter than the prefix. */
struct reader *conda_prefix_replace_binary(struct reader *source, const char *placeholder);
