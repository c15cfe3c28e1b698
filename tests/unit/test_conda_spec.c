#include "support.h"

#include "format/matchspec.h"

static void versions_are_ordered_as_conda_does(void **state)
{
    (void)state;
    /* Ascending. Those on one line are equal. */
    static const char *const order[] = {"0.4 0.4.0",
                                        "0.4.1.rc 0.4.1.RC",
                                        "0.4.1",
                                        "0.5a1",
                                        "0.5b3",
                                        "0.5",
                                        "0.9.6",
                                        "0.960923",
                                        "1.0",
                                        "1.1dev1",
                                        "1.1a1",
                                        "1.1.0dev1 1.1.dev1",
                                        "1.1.a1",
                                        "1.1.0rc1",
                                        "1.1.0 1.1 1_1",
                                        "1.1+1",
                                        "1.1.0post1 1.1.post1",
                                        "1.1post1",
                                        "1996.07.12",
                                        "99999999999999999999998",
                                        "99999999999999999999999",
                                        "1!0.4.1",
                                        "2!0.4.1"};
    scoped_arena struct arena *arena = arena_new();
    for (size_t i = 0; i < ARRAY_LEN(order); i++)
        for (size_t j = 0; j < ARRAY_LEN(order); j++) {
            struct strv left = strv_split(arena, order[i], " "), right = strv_split(arena, order[j], " ");
            const char *a = left.items[0], *b = right.items[right.len - 1];
            int sign = conda_version_compare(conda_version_parse(arena, a), conda_version_parse(arena, b));
            if ((sign > 0) - (sign < 0) != (i > j) - (i < j))
                fail_msg("%s against %s gives %d", a, b, sign);
        }
}

static void specs_admit_what_conda_admits(void **state)
{
    (void)state;
    static const struct {
        const char *spec, *version, *build;
        bool admits;
    } cases[] = {
        {"x=1.8", "1.8.2", "0", true},
        {"x=1.8", "1.80", "0", false},
        {"x 1.8", "1.8.2", "0", false},
        {"x==1.8", "1.8.0", "0", true},
        {"x=1.8=*", "1.8.2", "0", false},
        {"x 1.8.*", "1.8.2", "0", true},
        {"X >= 3.8 , < 4", "3.10", "0", true},
        {"x >=1,<2|>3", "2.5", "0", false},
        {"x >=1,(<2|>3)", "4", "0", true},
        {"x <2.0a0", "2.0rc1", "0", false},
        {"x !=1.8.*", "1.8.2", "0", false},
        {"x ~=2.1.0", "2.1.9", "0", true},
        {"x ~=2.1.0", "2.2", "0", false},
        {"x * *CUDA*", "1", "py3_cuda120", true},
        {"x=*=cpu*", "1", "cuda120", false},
        {"c/linux-64::x[version='>=2',build='^py3.*_0$']", "2", "py311_0", true},
        {"x[build_number='>=1']", "2", "0", false},
    };
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct matchspec spec;
        assert_ok(matchspec_parse(arena, cases[i].spec, &spec, &err), &err);
        assert_string_equal(spec.name, "x");
        const struct conda_record record = {"x", cases[i].version, cases[i].build, .subdir = "linux-64"};
        bool admits =
            matchspec_admits_version(&spec, record.version, conda_version_parse(arena, record.version)) &&
            matchspec_admits_build(&spec, &record);
        if (admits != cases[i].admits)
            fail_msg("`%s` on %s %s", cases[i].spec, record.version, record.build);
    }
}

static void broken_specs_are_refused(void **state)
{
    (void)state;
    static const char *const broken[] = {"", ">=1", "x >=", "x >=1,", "x (>=1", "x[version=1", "x 1 2 3"};
    scoped_arena struct arena *arena = arena_new();
    for (size_t i = 0; i < ARRAY_LEN(broken); i++) {
        scoped_error struct error err = {};
        struct matchspec spec;
        if (matchspec_parse(arena, broken[i], &spec, &err) || err.kind != ERROR_RECIPE)
            fail_msg("`%s` was accepted", broken[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(versions_are_ordered_as_conda_does),
        cmocka_unit_test(specs_admit_what_conda_admits),
        cmocka_unit_test(broken_specs_are_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
