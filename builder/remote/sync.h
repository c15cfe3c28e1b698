/* Keeps a working folder here and its copy on a server alike.
 *
 * A ledger has the stamps that each path had on both sides when they were last the same, so a change on
 * either is told without comparing clocks or contents. What changed on both sides is kept twice, the server's
 * under another name. Nothing is deleted unless its twin was, and here only what once came from the server.
 */
#pragma once

#include "base/context.h"
#include "base/vec.h"
#include "remote/wire.h"

struct sync;

/* `host` is for messages and the names of conflicting copies. `wanted` has patterns that override .gitignore.
 */
bool sync_open(struct context *ctx, struct wire *wire, const char *host, const char *folder,
               const struct strv *wanted, struct sync **out, struct error *err);
/* Before the command. First fetches what an earlier, broken run left there. */
bool sync_send(struct sync *sync, struct error *err);
/* After it. */
bool sync_fetch(struct sync *sync, struct error *err);
