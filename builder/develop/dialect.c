#include "develop/dialect.h"

#include "base/text.h"
#include "develop/variables.h"

#include <string.h>

static const char *enclose(struct arena *arena, char quote, const char *text, const char *special)
{
    scoped_buf struct buf out = {};
    buf_add(&out, &quote, 1);
    for (; *text; text++)
        buf_printf(&out, "%s%c", *text == quote || strchr(special, *text) ? "\\" : "", *text);
    buf_add(&out, &quote, 1);
    return buf_to_text(&out, arena);
}

static const char *fish_quote(struct arena *arena, const char *text)
{
    return enclose(arena, '\'', text, "\\");
}

static const char *tcl_quote(struct arena *arena, const char *text)
{
    return enclose(arena, '"', text, "\\$[]{}");
}

/* zsh expands a bare word that starts with "=", so nothing stays bare. */
static const char *posix_quote(struct arena *arena, const char *text)
{
    const char *quoted = text_shell_quote(arena, text);
    return *quoted == '\'' ? quoted : arena_printf(arena, "'%s'", quoted);
}

static const char posix_function[] =
    "cudabox() {\n"
    "    local program=%s code\n"
    "    case \" $* \" in\n"
    "    ' use'*' -h '* | ' use'*' --help '*) \"$program\" \"$@\" ;;\n"
    "    ' use '*) code=$(\"$program\" \"$@\" --shell %s) && eval \"$code\" ;;\n"
    "    *) \"$program\" \"$@\" ;;\n"
    "    esac\n"
    "}\n";

static const char fish_function[] =
    "function cudabox\n"
    "    set -l program %s\n"
    "    if test \"$argv[1]\" = use; and not contains -- -h $argv; and not contains -- --help $argv\n"
    "        $program $argv --shell %s | source\n"
    "        return $pipestatus[1]\n"
    "    end\n"
    "    $program $argv\n"
    "end\n";

static const struct dialect dialects[] = {
    {"bash", posix_quote, "export %s=%s\n", "unset %s\n", posix_function},
    {"zsh", posix_quote, "export %s=%s\n", "unset %s\n", posix_function},
    {"fish", fish_quote, "set -gx %s %s\n", "set -eg %s\n", fish_function},
};

bool dialect_find(const char *name, const struct dialect **out, struct error *err)
{
    for (*out = dialects; *out < dialects + ARRAY_LEN(dialects); ++*out)
        if (text_equal((*out)->name, name))
            return true;
    return error_set(err, ERROR_USAGE, "the shell must be bash, zsh or fish, not `%s`", name);
}

const char *dialect_apply(struct arena *arena, const struct dialect *dialect, const struct map *changes)
{
    scoped_buf struct buf code = {};
    map_each(change, changes) {
        if (change->value)
            buf_printf(&code, dialect->set, change->key, dialect->quote(arena, change->value));
        else
            buf_printf(&code, dialect->unset, change->key);
    }
    return buf_to_text(&code, arena);
}

const char *dialect_function(struct arena *arena, const struct dialect *dialect, const char *program)
{
    return arena_printf(arena, dialect->function, dialect->quote(arena, program), dialect->name);
}

const char *dialect_exports(struct arena *arena, const struct map *variables)
{
    scoped_buf struct buf code = {};
    map_each(variable, variables) {
        const char *name = variable->key;
        buf_printf(&code, "export %s=%s", name, posix_quote(arena, variable->value));
        if (variable_is_list(name))
            buf_printf(&code, "\"${%s:+:$%s}\"", name, name);
        buf_add_text(&code, "\n");
    }
    return buf_to_text(&code, arena);
}

const char *dialect_modulefile(struct arena *arena, const char *description, const struct map *variables)
{
    scoped_buf struct buf code = {};
    buf_printf(&code, "#%%Module1.0\nmodule-whatis %s\nconflict [lindex [split [module-info name] /] 0]\n",
               tcl_quote(arena, description));
    map_each(variable, variables)
        buf_printf(&code, "%s %s %s\n", variable_is_list(variable->key) ? "prepend-path" : "setenv",
                   variable->key, tcl_quote(arena, variable->value));
    return buf_to_text(&code, arena);
}
