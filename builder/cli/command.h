/* Commands and their arguments. These tables are also the source of --help, the man page and the completions.
 * To add a command, write cli/NAME.c and list it in commands.c. */
#pragma once

#include "base/context.h"
#include "base/map.h"

struct option_spec {
    const char *name;
    char letter;       /* 0 for none */
    const char *value; /* what help calls its value; null for a flag */
    const char *help;
};

struct arguments {
    struct strv operands;
    struct strv command; /* what follows "--" */
    struct map options;  /* name → struct strv of its values */
    int status;          /* a command that succeeds may set the exit status */
};

struct command {
    const char *name;
    const char *operands; /* as help shows them: "RECIPE" */
    unsigned least_operands, most_operands;
    bool takes_command; /* after "--" */
    const char *summary;
    const struct option_spec *options; /* ends with {}; may be null */
    bool (*run)(struct context *ctx, struct arguments *args, struct error *err);
};

/* Ends with null. */
extern const struct command *const commands[];
/* Every command takes these: --json, --offline, --jobs, --quiet and --help. */
extern const struct option_spec common_options[];

bool arguments_parse(struct arena *arena, const struct command *command, char *const *words,
                     struct arguments *out, struct error *err);
bool arguments_has(const struct arguments *args, const char *name);
/* The last value given, or null. */
const char *arguments_value(const struct arguments *args, const char *name);
struct strv arguments_values(const struct arguments *args, const char *name);

/* To stdout. */
void help_print_overview(void);
void help_print_command(struct arena *arena, const struct command *command);
