/* Completion scripts for bash, zsh and fish, written from the command tables. */
#include "cli/command.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

/* How a value is completed, by what help calls it. One that is not listed is left to the user. */
static const struct kind {
    const char *value;
    const char *words;
    const char *bash, *zsh, *fish; /* in place of words */
} kinds[] = {
    {"ENGINE", "auto nvidia builtin podman docker enroot apptainer"},
    {"CODEC", "zstd gzip"},
    {"SHELL", "bash zsh fish"},
    {"[prune]", "prune"},
    {"HOST", nullptr, "-A hostname", "_hosts", "-xa '(__fish_print_hostnames)'"},
    {"DIR", nullptr, "-d", "_files -/", "-xa '(__fish_complete_directories)'"},
    {"FILE", nullptr, "-f", "_files", "-rF"},
};

static const struct kind *kind_of(const char *value)
{
    value = text_equal(value, "RECIPE") || text_starts_with(value, "FROM:") ? "FILE" : value;
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
        if (text_equal(kinds[i].value, value))
            return &kinds[i];
    return nullptr;
}

/* Null if it takes none. */
static const struct kind *kind_of_operands(const struct command *command)
{
    const struct kind *kind = kind_of(command->operands);
    return kind || !command->most_operands ? kind : kind_of("FILE");
}

struct options {
    const struct option_spec **items;
    size_t len, cap;
};

static struct options options_of(struct arena *arena, const struct command *command)
{
    struct options options = {};
    const struct option_spec *const tables[] = {command->options, common_options};
    for (size_t i = 0; i < ARRAY_LEN(tables); i++)
        for (const struct option_spec *option = tables[i]; option && option->name; option++)
            vec_push(arena, &options, option);
    return options;
}

static const char *bash_source(struct arena *arena, const struct kind *kind)
{
    return kind && kind->bash ? kind->bash : arena_printf(arena, "-W '%s'", kind ? kind->words : "");
}

static void print_bash_command(struct arena *arena, const struct command *command)
{
    struct options options = options_of(arena, command);
    struct strv names = {};
    vec_each(item, &options) {
        const struct option_spec *option = *item;
        strv_add(arena, &names, arena_printf(arena, "--%s", option->name));
        if (option->value)
            printf("    '%s --%s '*%s) from=(%s) ;;\n", command->name, option->name,
                   option->letter ? arena_printf(arena, " | '%s -%c '*", command->name, option->letter) : "",
                   bash_source(arena, kind_of(option->value)));
    }
    printf("    '%s '*' -'*) from=(-W '%s') ;;\n", command->name, strv_join(arena, &names, " "));
    printf("    '%s '*) from=(%s) ;;\n", command->name, bash_source(arena, kind_of_operands(command)));
}

static void print_bash(struct arena *arena)
{
    struct strv names = {};
    puts("_cudabox() {\n"
         "    local word=${COMP_WORDS[COMP_CWORD]} from=(-f) state\n"
         "    state=\"${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD - 1]} $word\"\n"
         "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" != *' -- '* ]] || state=\n"
         "    ((COMP_CWORD > 1)) || state=first\n"
         "    case $state in");
    for (const struct command *const *command = commands; *command; command++) {
        strv_add(arena, &names, (*command)->name);
        print_bash_command(arena, *command);
    }
    printf("    first) from=(-W '%s') ;;\n"
           "    esac\n"
           "    mapfile -t COMPREPLY < <(compgen \"${from[@]}\" -- \"$word\")\n"
           "    [[ $from != -[fd] ]] || compopt -o filenames 2>/dev/null\n"
           "}\n"
           "complete -F _cudabox cudabox\n",
           strv_join(arena, &names, " "));
}

static const char *backslashed(struct arena *arena, const char *text, const char *special)
{
    scoped_buf struct buf out = {};
    for (; *text; text++)
        buf_printf(&out, strchr(special, *text) ? "\\%c" : "%c", *text);
    return buf_to_text(&out, arena);
}

static const char *zsh_value(struct arena *arena, const char *name, const struct kind *kind)
{
    const char *action = !kind ? " " : kind->zsh ? kind->zsh : arena_printf(arena, "(%s)", kind->words);
    return arena_printf(arena, ":%s:%s", backslashed(arena, name, ":"), action);
}

static void print_zsh_command(struct arena *arena, const struct command *command)
{
    struct options options = options_of(arena, command);
    struct strv specs = {};
    vec_each(item, &options) {
        const struct option_spec *option = *item;
        const char *rest =
            arena_printf(arena, "[%s]%s", backslashed(arena, option->help, "[]:\\"),
                         option->value ? zsh_value(arena, option->value, kind_of(option->value)) : "");
        strv_add(arena, &specs, arena_printf(arena, "*--%s%s", option->name, rest),
                 option->letter ? arena_printf(arena, "*-%c%s", option->letter, rest) : nullptr);
    }
    if (command->most_operands)
        strv_add(arena, &specs,
                 arena_printf(arena, "*%s", zsh_value(arena, command->operands, kind_of_operands(command))));
    printf("    %s) _arguments -S %s ;;\n", command->name, text_shell_command(arena, &specs));
}

static void print_zsh(struct arena *arena)
{
    struct strv described = {};
    for (const struct command *const *command = commands; *command; command++)
        strv_add(arena, &described, arena_printf(arena, "%s:%s", (*command)->name, (*command)->summary));
    printf("#compdef cudabox\n"
           "if ((CURRENT == 2)); then\n"
           "    local -a described=(%s)\n"
           "    _describe command described\n"
           "    return\n"
           "fi\n"
           "shift words\n"
           "((CURRENT--))\n"
           "case $words[1] in\n",
           text_shell_command(arena, &described));
    for (const struct command *const *command = commands; *command; command++)
        print_zsh_command(arena, *command);
    puts("esac");
}

static void print_fish_command(struct arena *arena, const struct command *command)
{
    printf("complete -c cudabox -n __fish_use_subcommand -a %s -d '%s'\n", command->name,
           backslashed(arena, command->summary, "'\\"));
    const char *start = arena_printf(arena, "complete -c cudabox -n '__cudabox_in %s'", command->name);
    const struct kind *operands = kind_of_operands(command);
    if (operands)
        printf("%s %s\n", start, operands->words ? arena_printf(arena, "-a '%s'", operands->words) : "-F");

    struct options options = options_of(arena, command);
    vec_each(item, &options) {
        const struct option_spec *option = *item;
        printf("%s -l %s -d '%s'", start, option->name, backslashed(arena, option->help, "'\\"));
        if (option->letter)
            printf(" -s %c", option->letter);
        const struct kind *kind = option->value ? kind_of(option->value) : nullptr;
        if (kind && kind->words)
            printf(" -xa '%s'", kind->words);
        else if (option->value)
            printf(" %s", kind ? kind->fish : "-x");
        putchar('\n');
    }
}

static void print_fish(struct arena *arena)
{
    puts("function __cudabox_in\n"
         "    set -l words (commandline -opc)\n"
         "    test \"$words[2]\" = $argv[1]\n"
         "end\n"
         "complete -c cudabox -f");
    for (const struct command *const *command = commands; *command; command++)
        print_fish_command(arena, *command);
}

static bool print_completions(struct context *ctx, struct arguments *args, struct error *err)
{
    static const struct {
        const char *name;
        void (*print)(struct arena *arena);
    } shells[] = {{"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; i < ARRAY_LEN(shells); i++)
        if (text_equal(shells[i].name, args->operands.items[0])) {
            shells[i].print(ctx->arena);
            return true;
        }
    return error_set(err, ERROR_USAGE, "there are completions for bash, zsh and fish, but not for `%s`",
                     args->operands.items[0]);
}

const struct command completions_command = {
    .name = "completions",
    .operands = "SHELL",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "print the completion script for bash, zsh or fish",
    .run = print_completions,
};
