#include "remote/ledger.h"

#include "base/file.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "remote/wire.h"

#include <stdlib.h>
#include <sys/file.h>

struct pairing *ledger_entry(struct ledger *ledger, const char *path)
{
    struct pairing *pairing = map_get(&ledger->pairings, path);
    if (!pairing) {
        pairing = arena_make(ledger->arena, struct pairing);
        map_put(ledger->arena, &ledger->pairings, path, pairing);
    }
    return pairing;
}

bool ledger_open(struct arena *arena, const char *token, struct ledger *out, struct error *err)
{
    const char *folder = file_in_home(arena, HOME_STATE, "cudabox/sync");
    if (!folder)
        return error_set(err, ERROR_HOST, "neither HOME nor XDG_STATE_HOME is set");
    *out = (struct ledger){arena, arena_printf(arena, "%s/%s", folder, sha256_of(text_bytes(token)).hex)};
    if (!file_lock(arena_printf(arena, "%s.lock", out->path), LOCK_EX, &out->lock, err))
        return false;

    /* Without an entry, the two sides are compared by content, so a lost ledger costs only time. */
    scoped_error struct error first_run = {};
    struct unpack in = {};
    file_read(arena, out->path, SIZE_MAX, &in.rest, &first_run);
    while (in.rest.len && !in.broken) {
        struct pairing *pairing = ledger_entry(out, unpack_copy(arena, &in));
        pairing->here = unpack_number(&in);
        pairing->there = unpack_number(&in);
        pairing->was_fetched = unpack_number(&in);
    }
    if (in.broken)
        out->pairings = (struct map){};
    return true;
}

bool ledger_close(struct ledger *ledger, struct error *err)
{
    scoped_buf struct buf record = {};
    map_each(entry, &ledger->pairings) {
        const struct pairing *pairing = entry->value;
        if (!pairing->here && !pairing->there)
            continue;
        pack_text(&record, entry->key);
        pack_number(&record, pairing->here);
        pack_number(&record, pairing->there);
        pack_number(&record, pairing->was_fetched);
    }
    bool written = file_write(ledger->path, buf_bytes(&record), 0600, err);
    fd_release(&ledger->lock);
    return written;
}
