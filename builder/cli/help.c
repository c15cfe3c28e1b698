#include "cli/command.h"

#include <stdio.h>

void help_print_overview(void)
{
    puts("cudabox builds CUDA container images from a short recipe, and proves them on a GPU.\n\n"
         "Usage: cudabox COMMAND [OPTIONS]\n");
    for (const struct command *const *command = commands; *command; command++)
        printf("  %-11s %s\n", (*command)->name, (*command)->summary);
    puts("\nTARGET is a recipe, an output folder, oci:DIR or docker://REF.\n"
         "`cudabox COMMAND --help` lists a command's options.");
}

static void print_options(struct arena *arena, const struct option_spec *option)
{
    for (; option && option->name; option++) {
        const char *letter = option->letter ? arena_printf(arena, "-%c,", option->letter) : "";
        const char *name = arena_printf(arena, "--%s %s", option->name, option->value ? option->value : "");
        printf("  %3s %-20s %s\n", letter, name, option->help);
    }
}

void help_print_command(struct arena *arena, const struct command *command)
{
    printf("cudabox %s: %s\n\nUsage: cudabox %s%s%s [OPTIONS]%s\n\n", command->name, command->summary,
           command->name, *command->operands ? " " : "", command->operands,
           command->takes_command ? " [-- COMMAND...]" : "");
    print_options(arena, command->options);
    print_options(arena, common_options);
}
