#include "cli/command.h"

extern const struct command build_command;
extern const struct command bundle_command;
extern const struct command cache_command;
extern const struct command check_command;
extern const struct command completions_command;
extern const struct command diff_command;
extern const struct command env_command;
extern const struct command ide_command;
extern const struct command init_command;
extern const struct command lock_command;
extern const struct command probe_command;
extern const struct command push_command;
extern const struct command run_command;
extern const struct command shell_init_command;
extern const struct command show_command;
extern const struct command use_command;
extern const struct command verify_command;

/* In the order that help lists them. */
const struct command *const commands[] = {
    &init_command,  &build_command,       &lock_command,   &check_command,      &run_command,
    &probe_command, &env_command,         &use_command,    &shell_init_command, &ide_command,
    &push_command,  &bundle_command,      &verify_command, &show_command,       &diff_command,
    &cache_command, &completions_command, nullptr,
};
