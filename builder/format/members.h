/* Other people's archives, whose headers need not be kept: tar or cpio, plain or compressed. */
#pragma once

#include "format/tar.h"

/* `entry` and its strings last for the call. `data` is a file's content, which may be left unread. */
typedef bool member_visitor(void *state, const struct tar_entry *entry, struct reader *data,
                            struct error *err);

/* Visits the files and links in order, as root's. A path with ".." in it is an error. */
bool members_read(struct reader *packed, member_visitor *visit, void *state, struct error *err);
