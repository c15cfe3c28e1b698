#include "cli/command.h"

extern const struct command build_command;
extern const struct command check_command;
extern const struct command init_command;
extern const struct command lock_command;
extern const struct command probe_command;
extern const struct command push_command;
extern const struct command run_command;

/* In the order that help lists them. */
const struct command *const commands[] = {
    &init_command, &build_command, &lock_command,  &check_command,
    &run_command,  &push_command,  &probe_command, NULL,
};
