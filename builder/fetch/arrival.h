/* A large file, seen while it still downloads, so that little work is left when its last byte comes.
 *
 * Nothing that is read here is verified yet, so nothing made from it may be kept until arrival_await has
 * succeeded. A failure costs only the head start: the file is then processed once it is whole. */
#pragma once

#include "base/stream.h"

struct arrival;

/* A file of the full size that has only the start and the end, which is enough to find one's way in a zip
 * archive. The end came in a request of its own, so check what it said against the verified file. */
int arrival_outline(const struct arrival *arrival);
/* As reader_from_file, but it waits for the bytes. */
struct reader *arrival_reader(struct arrival *arrival, uint64_t offset, uint64_t length);
/* Waits until the file is verified, and with it all that its readers gave. `*fd` is borrowed. */
bool arrival_await(struct arrival *arrival, int *fd, struct error *err);
