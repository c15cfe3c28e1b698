/* The addresses that the host's own package clients use, their built-in defaults included. */
#pragma once

#include "base/context.h"
#include "base/json.h"

enum client_family {
    CLIENT_CONDA,
    CLIENT_APT,
    CLIENT_PIP,
    CLIENT_FAMILIES
};

/* {"from": the client's name, "mirrors": a table as in cudabox's config file}. The table is empty
 * if the host has no such client. It belongs to the context's arena. */
const json_t *clients_ask(struct context *ctx, enum client_family family);
/* The text of the variables and files that its answer depends on. */
const char *clients_settings(struct arena *arena, enum client_family family);
