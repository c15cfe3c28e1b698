/* Another machine, through the user's own OpenSSH and its configuration. All commands share one connection,
 * so the user logs in once; after a break the next command connects again. The far side needs only a POSIX
 * sh, whatever the login shell. Any thread may run commands. */
#pragma once

#include "base/context.h"
#include "base/process.h"
#include "base/stream.h"
#include "base/vec.h"

struct ssh_destination {
    const char *host;   /* with "USER@", if given */
    const char *port;   /* Null if not given */
    const char *folder; /* absolute, or relative to the remote home; null if not given */
};

/* "[USER@]HOST" or "ssh://[USER@]HOST[:PORT][/DIR]", where "/~/DIR" is in the remote home. */
bool ssh_parse(struct arena *arena, const char *text, struct ssh_destination *out, struct error *err);

struct ssh;

/* Logs in. The connection ends with the context's arena. */
bool ssh_open(struct context *ctx, const struct ssh_destination *destination, struct ssh **out,
              struct error *err);
const char *ssh_host(const struct ssh *ssh);

/* Runs in the remote home. `arguments` are its $1, $2…, and arrive as they are. */
struct ssh_script {
    const char *text;
    struct strv arguments;
};

/* The argv that runs it, for process_start, where the streams are the user's or the caller's. */
const char *const *ssh_command(const struct ssh *ssh, struct arena *arena, const struct ssh_script *script);
/* Runs it on `input`, which may be null, and collects what it prints, without what the login's start-up files
 * do. A broken connection is ERROR_NETWORK; no other status is an error. */
bool ssh_capture(const struct ssh *ssh, struct arena *arena, const struct ssh_script *script,
                 struct reader *input, struct process_result *out, struct error *err);
/* The same, but a non-zero status is an ERROR_HOST that quotes its stderr. `output` may be null. */
bool ssh_run(const struct ssh *ssh, struct arena *arena, const struct ssh_script *script,
             struct reader *input, const char **output, struct error *err);
