#include "cli/command.h"

extern const struct command build_command;
extern const struct command lock_command;

/* In the order that help lists them. */
const struct command *const commands[] = {
    &build_command,
    &lock_command,
    NULL,
};
