#include "format/dockerignore.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

struct example {
    const char *file, *path;
    bool expected;
};

static void expect(bool (*question)(const struct dockerignore *, const struct strv *),
                   const struct example *examples)
{
    scoped_arena struct arena *arena = arena_new();
    for (; examples->file; examples++) {
        struct dockerignore ignore = dockerignore_parse(arena, examples->file);
        struct strv path = strv_split(arena, examples->path, "/");
        if (question(&ignore, &path) != examples->expected)
            fail_msg("wrong answer for `%s` under `%s`", examples->path, examples->file);
    }
}

static void follows_dockers_rules(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"*.pyc", "a.pyc", true},
        {"*.pyc", "src/a.pyc", false},
        {"**/*.pyc", "a.pyc", true},
        {"**/*.pyc", "src/deep/a.pyc", true},
        {"**.pyc", "src/a.pyc", true},
        {"*/temp*", "src/temporary/file", true},
        {"*/temp*", "temp", false},
        {"temp?", "temp1", true},
        {"/data/", "data/train.bin", true},
        {"./a/../data", "data", true},
        {"data/**", "data", false},
        {"data/**", "data/a/b", true},
        {"a/**/b/c", "a/b/x/b/c", true},
        {"*", ".env", true},
        {"*", "", false},
        {"*.md\n!README.md", "README.md", false},
        {"!README.md\n*.md", "README.md", true},
        {"data\n! data/keep", "data/keep/a", false},
        {"#a", "#a", false},
        {"\xef\xbb\xbf.env \r\nb\r\n", ".env", true},
        {},
    };
    expect(dockerignore_excludes, examples);
}

static void searches_only_folders_that_exceptions_reach(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"*\n!src/*.py", "src", true},
        {"*\n!src/*.py", "data", false},
        {"*\n!**/*.py", "data/deep", true},
        {"data", "data", false},
        {},
    };
    expect(dockerignore_may_restore, examples);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_dockers_rules),
        cmocka_unit_test(searches_only_folders_that_exceptions_reach),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
