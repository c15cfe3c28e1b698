/* Decodes deflate streams. */
#pragma once

#include "base/stream.h"

/* One bare stream, as in a zip archive. The reader owns `packed`. */
struct reader *inflate_raw(struct reader *packed);
/* Any number of gzip members, whose checksums are verified. As in gzip itself, other bytes may follow them.
 */
struct reader *inflate_gzip(struct reader *packed);
