#include "cli/command.h"

extern const struct command lock_command;

/* In the order that help lists them. */
const struct command *const commands[] = {
    &lock_command,
    NULL,
};
