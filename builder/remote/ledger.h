/* The record of what a working folder and its copy on a server last had in common. It is kept in the XDG
 * state folder, because unlike the cache it cannot be made again. */
#pragma once

#include "base/error.h"
#include "base/map.h"

/* Stamps as in listing.h. `{}` is a path that the two have never shared. */
struct pairing {
    uint64_t here, there;
    bool was_fetched; /* it came from the server, and nobody has edited it here */
};

struct ledger {
    struct arena *arena;
    const char *path;
    int lock;
    struct map pairings;
};

/* Other runs in the same folder wait until it is closed. */
bool ledger_open(struct arena *arena, const char *token, struct ledger *out, struct error *err);
struct pairing *ledger_entry(struct ledger *ledger, const char *path);
bool ledger_close(struct ledger *ledger, struct error *err);
