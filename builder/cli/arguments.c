#include "cli/command.h"

#include "base/text.h"

#include <string.h>

const struct option_spec common_options[] = {
    {"json", 0, nullptr, "print the result as JSON"},
    {"offline", 0, nullptr, "use only what is in the cache"},
    {"jobs", 'j', "N", "threads to use (default: every core)"},
    {"quiet", 'q', nullptr, "print no progress"},
    {"help", 'h', nullptr, "show this help"},
    {},
};

struct parser {
    struct arena *arena;
    const struct command *command;
    char *const *words;
    struct arguments *out;
};

static bool point_to_help(const struct parser *parser, struct error *err)
{
    return error_hint(err, "see `cudabox %s --help`", parser->command->name);
}

/* `typed` is "--name" or "-x". */
static const struct option_spec *find_option(const struct parser *parser, const char *typed,
                                             struct error *err)
{
    const struct option_spec *tables[] = {parser->command->options, common_options};
    struct strv known = {};
    for (size_t i = 0; i < ARRAY_LEN(tables); i++)
        for (const struct option_spec *option = tables[i]; option && option->name; option++) {
            if (text_equal(text_after(typed, "--"), option->name) || typed[1] == option->letter)
                return option;
            vec_push(parser->arena, &known, arena_printf(parser->arena, "--%s", option->name));
        }
    error_set(err, ERROR_USAGE, "`cudabox %s` has no option `%s`", parser->command->name, typed);
    const char *nearest = typed[1] == '-' ? text_nearest(typed, &known) : nullptr;
    if (nearest)
        error_hint(err, "did you mean `%s`?", nearest);
    else if (parser->command->takes_command)
        error_hint(err, "put `--` before the command to run");
    else
        point_to_help(parser, err);
    return nullptr;
}

static bool parse_option(struct parser *parser, const char *word, struct error *err)
{
    size_t len = word[1] == '-' ? strcspn(word, "=") : 2;
    const char *typed = arena_copy(parser->arena, word, len);
    const struct option_spec *option = find_option(parser, typed, err);
    if (!option)
        return false;

    const char *value = word[len] ? word + len + (word[len] == '=') : nullptr;
    if (option->value && !value && *parser->words)
        value = *parser->words++;
    if (!option->value != !value) {
        error_set(err, ERROR_USAGE, value ? "`%s` takes no value" : "`%s` needs a value", typed);
        return point_to_help(parser, err);
    }

    struct strv *values = map_get(&parser->out->options, option->name);
    if (!values) {
        values = arena_make(parser->arena, struct strv);
        map_put(parser->arena, &parser->out->options, option->name, values);
    }
    strv_add(parser->arena, values, value);
    return true;
}

static bool check_operands(const struct parser *parser, struct error *err)
{
    const struct command *command = parser->command;
    const struct strv *operands = &parser->out->operands;
    if (operands->len < command->least_operands)
        error_set(err, ERROR_USAGE, "`cudabox %s` needs %s", command->name, command->operands);
    else if (operands->len > command->most_operands)
        error_set(err, ERROR_USAGE, "unexpected argument `%s`", operands->items[command->most_operands]);
    else
        return true;
    if (command->takes_command && operands->len > command->most_operands)
        return error_hint(err, "put `--` before the command to run");
    return point_to_help(parser, err);
}

bool arguments_parse(struct arena *arena, const struct command *command, char *const *words,
                     struct arguments *out, struct error *err)
{
    *out = (struct arguments){};
    struct parser parser = {arena, command, words, out};
    while (*parser.words) {
        const char *word = *parser.words++;
        if (text_equal(word, "--")) {
            strv_add_array(arena, command->takes_command ? &out->command : &out->operands,
                           (const char *const *)parser.words);
            break;
        }
        if (word[0] != '-' || !word[1])
            vec_push(arena, &out->operands, word);
        else if (!parse_option(&parser, word, err))
            return false;
    }
    return arguments_has(out, "help") || check_operands(&parser, err);
}

bool arguments_has(const struct arguments *args, const char *name)
{
    return map_get(&args->options, name) != nullptr;
}

struct strv arguments_values(const struct arguments *args, const char *name)
{
    const struct strv *values = map_get(&args->options, name);
    return values ? *values : (struct strv){};
}

const char *arguments_value(const struct arguments *args, const char *name)
{
    struct strv values = arguments_values(args, name);
    return values.len ? values.items[values.len - 1] : nullptr;
}
