#include "assemble/activation.h"

#include "assemble/shell/shell.h"
#include "base/process.h"
#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* A tree of small files, given as path and content in turn. */
static struct tree *tree_of(struct arena *arena, const char *const *files)
{
    scoped_error struct error err = {};
    struct piece *piece = arena_make(arena, struct piece);
    for (; *files; files += 2)
        vec_push(arena, &piece->entries,
                 (struct piece_entry){
                     .header = {files[0], .type = TAR_FILE, .mode = 0755, .size = strlen(files[1])},
                     .content = text_bytes(files[1]),
                     .original = piece->entries.len});
    struct tree *tree = tree_new(arena);
    assert_true(tree_add(tree, piece, &err));
    return tree;
}

static const char *listing(struct arena *arena, const struct map *env)
{
    struct strv lines = {};
    map_each(variable, env)
        vec_push(arena, &lines, arena_printf(arena, "%s=%s", variable->key, (const char *)variable->value));
    strv_sort(&lines);
    return strv_join(arena, &lines, "\n");
}

static const char *listing_by_bash(struct arena *arena, const char *script)
{
    scoped_error struct error err = {};
    const char *command = arena_printf(
        arena, "script() {\n%s\n}\nscript >/dev/null\nexec /usr/bin/env -u _ -u PWD -u SHLVL", script);
    const char *const argv[] = {"bash", "--norc", "-c", command, nullptr},
                      *const env[] = {"P=/opt/a b", nullptr}, *output;
    assert_true(process_run(arena, &(struct process){argv, env}, &output, &err));
    struct strv lines = strv_split(arena, output, "\n");
    strv_sort(&lines);
    return strv_join(arena, &lines, "\n");
}

static void scripts_set_what_they_set_in_bash(void **state)
{
    (void)state;
    static const char *const scripts[] = {
        "export A=$P B=\"$P/x\" C='$P' D=\\$P\\ x \"E=${P}\"; F=hidden; G=1; G+=2; export G # comment",
        "E=; export A=${U:-a b} B=${E:-x} C=${E-x} D=${E+x} F=${E:+x} G=\"${P:+:}${U:=new}$U\" "
        "H=\"${U2:-'q'}\"",
        "X=a,b,c; export A=${X#*,} B=${X##*,} C=${X%,*} D=${X%%,*} E=\"${X#\"a,\"}\" F=${X#'*'}",
        "if [ -z \"${U+x}\" ] && [ \"$P\" != '' ]; then export A=1; elif true; then export A=2; else export "
        "A=3; fi",
        "[[ $P == /opt/* && ! -v U ]] && export A=1; [[ $P == \"/opt/*\" || ( a != a ) ]] || export B=1\n! "
        "false; export C=$?",
        "test 3 -lt 10 -a -n x && export A=1; [ ! ] && export B=1; [ \"$U\" ] || export C=1; [ = = = ] && "
        "export D=1",
        "for x in $P \"$P\" ''; do export A=\"$A<$x>\"; done; for x in 1 2 3; do [ $x = 1 ] && continue; "
        "export B=$B$x; break; done",
        "r=aab; while test \"${r#a}\" != \"$r\"; do r=${r#a}; export N=${N}i; done",
        "case $P in /usr*) export A=1;; *\\ b | x) export A=2\n;; *) export A=3; esac",
        "function f() { local v=$1; shift; for t in \"$@\"; do eval export \"'${t%%,*}=$v${t#*,}'\"; done; "
        "return 3; }\nv=o; f - 'A,x y' \\\n B,z; export S=$? v",
        "t=c++,a,b; export A=$(echo \"$t\" | sed \"s,^[^\\,]*\\,\\(.*\\),\\1,\") B=`echo $t | tr 'a-z+-' "
        "'A-ZX_'` C=\"$(dirname \"$P/x\")\"",
        "export A=1 B=2; (export A=3); unset B P; echo \"$(uname)\" >&2 2>/dev/null; return 0; export A=4",
        "IFS=:; x=a:b; for d in $x; do export A=$A+$d; done; f() { export N=$#; }; f \"$@\"",
    };
    scoped_arena struct arena *arena = arena_new();
    for (size_t i = 0; i < ARRAY_LEN(scripts); i++) {
        struct shell *shell = shell_new(arena, tree_new(arena));
        shell_export(shell, "P", "/opt/a b");
        const char *obstacle = shell_follow(shell, scripts[i], &(struct strv){});
        if (obstacle)
            fail_msg("`%s` uses %s", scripts[i], obstacle);
        struct map exported = shell_exported(shell);
        assert_string_equal(listing(arena, &exported), listing_by_bash(arena, scripts[i]));
    }
}

static void a_script_that_cannot_be_followed_changes_nothing(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"export B=$(uname)", "the output of `uname`"},
        {"if grep -q x y; then export B=1; fi", "the result of a program"},
        {"for f in /opt/*; do export B=$f; done", "a wildcard"},
        {"export B=$HOME/.cache", "a variable that differs from run to run"},
        {"[ -e /dev/nvidia0 ] && export B=1", "the host's devices"},
        {"export B=${A//1/2}", "an expansion that is not known"},
        {"declare -x B=1", "a shell command that is not known"},
        {"B=(1 2)", "syntax that is not known"},
        {"if true; then", "syntax that is not known"},
        {"while true; do :; done", "too many steps"},
        {"f() { f; }; f", "too deep a recursion"},
        {"while true; do A=$A$A; done", "too long a value"},
    };
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        scoped_arena struct arena *arena = arena_new();
        struct shell *shell = shell_new(arena, tree_new(arena));
        const char *obstacle =
            shell_follow(shell, arena_printf(arena, "export A=1\n%s", rows[i][0]), &(struct strv){});
        assert_string_equal(obstacle ? obstacle : "", rows[i][1]);
        assert_int_equal(shell_exported(shell).entries.len, 0);
    }
}

static void activation_reads_declarations_then_scripts(void **state)
{
    (void)state;
    static const char *const files[] = {
        "opt/conda/share/maps/data",
        "",
        "opt/conda/etc/conda/env_vars.d/a.json",
        "{\"LEVEL\": \"1\"}",
        "opt/conda/etc/conda/activate.d/~last.sh",
        "export LEVEL=${LEVEL}3; mkdir -p /x || true",
        "opt/conda/etc/conda/activate.d/maps.fish",
        "set -x LEVEL 9",
        "opt/conda/etc/conda/activate.d/hard.sh",
        "export LEVEL=$(uname)",
        "opt/conda/etc/conda/activate.d/maps.sh",
        // NOLINTNEXTLINE(bugprone-suspicious-missing-comma)
        "export MAPS_CONDA_BACKUP=$MAPS LEVEL=${LEVEL}2 "
        "LD_LIBRARY_PATH=$CONDA_PREFIX/lib:$CONDA_PREFIX/lib/maps\n"
        "[ -d $CONDA_PREFIX/share/maps ] && export MAPS=yes; [ -f $CONDA_PREFIX/share/maps ] && export "
        "MAPS=no; unset GONE",
        nullptr,
    };
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    struct map env = {};
    struct strv notes = {};
    map_put(arena, &env, "GONE", "1");
    assert_true(activation_apply(arena, tree_of(arena, files), &env, &notes, &err));
    assert_string_equal(listing(arena, &env),
                        "CONDA_PREFIX=/opt/conda\nLD_LIBRARY_PATH=/opt/conda/lib/maps\nLEVEL=123\nMAPS=yes");
    assert_int_equal(notes.len, 3);
    assert_non_null(strstr(notes.items[0], "hard.sh are not preset, because it uses the output of `uname`"));
    assert_non_null(strstr(notes.items[1], "were not run: mkdir"));
    assert_non_null(strstr(notes.items[2], "adds /opt/conda/lib to LD_LIBRARY_PATH"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scripts_set_what_they_set_in_bash),
        cmocka_unit_test(a_script_that_cannot_be_followed_changes_nothing),
        cmocka_unit_test(activation_reads_declarations_then_scripts),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
