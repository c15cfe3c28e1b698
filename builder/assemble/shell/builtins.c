/* The shell's own commands, and the few text filters that scripts use to compute a value. */
#include "assemble/shell/state.h"
#include "base/path.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static int unknown_use(struct shell *shell, const char *command)
{
    shell_give_up(shell, arena_printf(shell->arena, "`%s` in a way that is not known", command));
    return 1;
}

static int builtin_true(struct shell *shell, const struct strv *arguments)
{
    (void)shell, (void)arguments;
    return 0;
}

static int builtin_false(struct shell *shell, const struct strv *arguments)
{
    (void)shell, (void)arguments;
    return 1;
}

/* Those that can change variables, or the meaning of the rest of the script. */
static int builtin_unfollowed(struct shell *shell, const struct strv *arguments)
{
    (void)arguments;
    shell_give_up(shell, "a shell command that is not known");
    return 1;
}

static int builtin_set(struct shell *shell, const struct strv *arguments)
{
    static const char *const harmless[] = {"[-+][euxv]", "[-+][euxv][euxv]", "[-+][euxv][euxv][euxv]",
                                           nullptr};
    vec_each(option, arguments)
        if (!text_matches_any(*option, harmless))
            return unknown_use(shell, "set");
    return 0;
}

static int builtin_export(struct shell *shell, const struct strv *arguments)
{
    vec_each(argument, arguments) {
        const char *name = arena_copy(shell->arena, *argument, strcspn(*argument, "="));
        const char *value = strchr(*argument, '=');
        shell_set(shell, name,
                  (struct variable){value ? value + 1 : shell_variable(shell, name)->value, true});
    }
    return 0;
}

static int builtin_local(struct shell *shell, const struct strv *arguments)
{
    vec_each(argument, arguments) {
        const char *name = arena_copy(shell->arena, *argument, strcspn(*argument, "="));
        const char *value = strchr(*argument, '=');
        if (!map_get(&shell->frame->hidden, name))
            map_put(shell->arena, &shell->frame->hidden, name, shell_variable(shell, name));
        shell_set(shell, name, (struct variable){value ? value + 1 : nullptr, false});
    }
    return 0;
}

static int builtin_unset(struct shell *shell, const struct strv *arguments)
{
    bool functions = arguments->len && text_equal(arguments->items[0], "-f");
    vec_each(name, arguments)
        if (functions)
            map_put(shell->arena, &shell->functions, *name, nullptr);
        else if (!text_equal(*name, "-v"))
            shell_set(shell, *name, (struct variable){});
    return 0;
}

static int builtin_shift(struct shell *shell, const struct strv *arguments)
{
    struct strv *own = &shell->frame->arguments;
    if (arguments->len || !own->len)
        return unknown_use(shell, "shift");
    *own = (struct strv){own->items + 1, own->len - 1};
    return 0;
}

static int builtin_return(struct shell *shell, const struct strv *arguments)
{
    shell->jump = JUMP_RETURN;
    return arguments->len ? (uint8_t)strtol(arguments->items[0], nullptr, 10) : shell->status;
}

static int builtin_break(struct shell *shell, const struct strv *arguments)
{
    shell->jump = JUMP_BREAK;
    return arguments->len ? unknown_use(shell, "break") : 0;
}

static int builtin_continue(struct shell *shell, const struct strv *arguments)
{
    shell->jump = JUMP_CONTINUE;
    return arguments->len ? unknown_use(shell, "continue") : 0;
}

static int builtin_eval(struct shell *shell, const struct strv *arguments)
{
    return run_script(shell, strv_join(shell->arena, arguments, " "));
}

static int builtin_source(struct shell *shell, const struct strv *arguments)
{
    return arguments->len == 1 ? run_file(shell, arguments->items[0]) : unknown_use(shell, "source");
}

static int builtin_test(struct shell *shell, const struct strv *arguments)
{
    return condition_test(shell, arguments, false);
}

static int builtin_bracket(struct shell *shell, const struct strv *arguments)
{
    if (!arguments->len || !text_equal(arguments->items[arguments->len - 1], "]"))
        return unknown_use(shell, "[");
    return condition_test(shell, &(struct strv){arguments->items, arguments->len - 1}, false);
}

static int print_line(struct shell *shell, const char *line)
{
    buf_printf(shell->output, "%s\n", line);
    return 0;
}

static int builtin_echo(struct shell *shell, const struct strv *arguments)
{
    if (arguments->len &&
        text_matches_any(arguments->items[0], (const char *const[]){"-[neE]", "-[neE][neE]", nullptr}))
        return unknown_use(shell, "echo");
    return print_line(shell, strv_join(shell->arena, arguments, " "));
}

static int builtin_printf(struct shell *shell, const struct strv *arguments)
{
    if (arguments->len != 2 || !text_equal(arguments->items[0], "%s"))
        return unknown_use(shell, "printf");
    buf_add_text(shell->output, arguments->items[1]);
    return 0;
}

static int builtin_dirname(struct shell *shell, const struct strv *arguments)
{
    if (arguments->len != 1 || *arguments->items[0] != '/' || text_ends_with(arguments->items[0], "/"))
        return unknown_use(shell, "dirname");
    return print_line(shell, path_parent(shell->arena, arguments->items[0]));
}

/* Only the two programs with which conda's compilers split "NAME,VALUE". */
static int builtin_sed(struct shell *shell, const struct strv *arguments)
{
    const char *program = arguments->len == 1 ? arguments->items[0] : nullptr, *line = shell->input;
    const char *comma = line && strchr(line, '\n') == strrchr(line, '\n') ? strchr(line, ',') : nullptr;
    if (comma && text_equal(program, "s,^[^\\,]*\\,\\(.*\\),\\1,"))
        buf_add_text(shell->output, comma + 1);
    else if (comma && text_equal(program, "s,^\\([^\\,]*\\)\\,.*,\\1,"))
        print_line(shell, arena_copy(shell->arena, line, (size_t)(comma - line)));
    else
        return unknown_use(shell, "sed");
    return 0;
}

/* Only the translation with which they make "c++" into CXX. */
static int builtin_tr(struct shell *shell, const struct strv *arguments)
{
    if (!shell->input || !text_equal(strv_join(shell->arena, arguments, " "), "a-z+- A-ZX_"))
        return unknown_use(shell, "tr");
    for (const char *at = shell->input; *at; at++)
        buf_printf(shell->output, "%c", *at == '+' ? 'X' : *at == '-' ? '_' : toupper((unsigned char)*at));
    return 0;
}

const struct builtin *builtin_find(const char *name)
{
    static const struct builtin builtins[] = {
        {":", builtin_true},
        {"true", builtin_true},
        {"false", builtin_false},
        {"set", builtin_set},
        {"export", builtin_export, .declares = true},
        {"local", builtin_local, .declares = true},
        {"unset", builtin_unset},
        {"shift", builtin_shift},
        {"return", builtin_return},
        {"break", builtin_break},
        {"continue", builtin_continue},
        {"eval", builtin_eval},
        {"source", builtin_source},
        {".", builtin_source},
        {"test", builtin_test},
        {"[", builtin_bracket},
        {"echo", builtin_echo, .only_prints = true},
        {"printf", builtin_printf, .only_prints = true},
        {"dirname", builtin_dirname, .only_prints = true},
        {"sed", builtin_sed, .only_prints = true},
        {"tr", builtin_tr, .only_prints = true},
    };
    static const char *const others[] = {"declare", "typeset", "readonly", "read", "readarray",
                                         "mapfile", "let",     "exec",     "exit", "builtin",
                                         "getopts", "until",   "select",   nullptr};
    static const struct builtin unfollowed = {"", builtin_unfollowed};
    for (size_t i = 0; i < ARRAY_LEN(builtins); i++)
        if (text_equal(builtins[i].name, name))
            return &builtins[i];
    return text_matches_any(name, others) ? &unfollowed : nullptr;
}
