#include "cli/command.h"

/* In the order that help lists them. */
const struct command *const commands[] = {
    NULL,
};
