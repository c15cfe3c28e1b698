/* One file, link or folder on its way from one working folder to the other. */
#pragma once

#include "base/file.h"
#include "remote/wire.h"

/* Sends what is at `path` in `folder`, or word that it has gone. Gives the stamp of what it sent. */
bool transfer_send(struct wire *wire, const char *folder, const char *path, uint64_t *stamp,
                   struct error *err);

/* What has come, but is not in its place yet. */
struct arrival {
    const char *path;  /* in the folder */
    const char *place; /* the same, in full */
    uint64_t stamp;    /* the sender's; STAMP_MISSING if it had gone */
    mode_t mode;
    const char *link;
    struct new_file file;
};

#define scoped_arrival __attribute__((cleanup(arrival_release)))
void arrival_release(struct arrival *arrival);

/* `header` is the content of a MESSAGE_FILE. Start `out` from `{}`. Never writes through a link. */
bool transfer_receive(struct arena *arena, struct wire *wire, struct unpack *header, const char *folder,
                      struct arrival *out, struct error *err);
/* Whether the same is in its place already. */
bool arrival_is_there(const struct arrival *arrival);
/* Puts it at `place` in one step, and gives its stamp there. It is dated now, so that make sees it as new
 * whatever the two clocks say. */
bool arrival_put(struct arrival *arrival, const char *place, uint64_t *stamp, struct error *err);

/* Removes `path` only if it still has that stamp, and a folder only if it is empty. */
void transfer_remove(const char *folder, const char *path, uint64_t stamp);
