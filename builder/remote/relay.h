/* A command's streams, terminal and signals, carried over the wire. ssh alone passes no signal without a
 * terminal, and with one it merges and alters the streams. */
#pragma once

#include "remote/wire.h"

struct relayed {
    struct strv argv;
    struct strv env;    /* "NAME=VALUE", on top of the agent's */
    bool terminal;      /* its streams are a terminal that mirrors ours */
    bool takes_input;   /* else its input is empty */
    struct buf *output; /* collects its stdout; null to pass that on */
    int errors;         /* where its stderr goes; 0 for ours */
};

/* Has the agent run the command, and stands in for it until it ends. */
bool relay_run(struct wire *wire, const struct relayed *command, int *status, struct error *err);
/* The agent's half, for a MESSAGE_RUN. If the line breaks, the command is hung up on. */
bool relay_serve(struct wire *wire, struct unpack *request, const char *folder, struct error *err);
