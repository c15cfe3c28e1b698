/* Runs an isolated sandbox while recording owners for it and reading what it prints. */
#pragma once

#include "base/ui.h"
#include "engine/sandbox.h"
#include "steps/owners.h"
#include "steps/secrets.h"

struct supervision {
    struct owners *owners;
    const struct secrets *secrets; /* masked in the output */
    struct ui *ui;                 /* shows each line as it comes; may be null */
};

/* A status other than 0 is an error that quotes the last lines of the output. */
bool supervise(const struct sandbox *sandbox, const struct supervision *supervision, struct error *err);
