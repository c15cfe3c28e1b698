#include "resolve/solver.h"

#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static struct candidate *offer(struct arena *arena, const char *name, const char *version, size_t rank)
{
    struct candidate *candidate = arena_make(arena, struct candidate);
    *candidate = (struct candidate){.name = name, .version = version, .rank = rank};
    return candidate;
}

#define require(arena, list, text, ...)                                                                      \
    require_any(arena, list, text, (struct candidate *[]){__VA_ARGS__, nullptr})

static void require_any(struct arena *arena, struct requirements *list, const char *text,
                        struct candidate *const *matches)
{
    struct requirement *requirement = arena_make(arena, struct requirement);
    requirement->text = text;
    for (; *matches; matches++)
        vec_push(arena, &requirement->matches, *matches);
    vec_push(arena, list, requirement);
}

static const char *answer(struct arena *arena, const struct problem *problem)
{
    scoped_error struct error err = {};
    struct candidates chosen;
    if (!solver_choose(arena, problem, &chosen, &err))
        return arena_strdup(arena, err.cause);
    struct strv words = {};
    vec_each(candidate, &chosen)
        vec_push(arena, &words, arena_printf(arena, "%s%s", (*candidate)->name, (*candidate)->version));
    strv_sort(&words);
    return strv_join(arena, &words, " ");
}

static void a_pin_moves_only_when_it_must(void **state)
{
    (void)state;
    scoped_arena struct arena *arena = arena_new();
    struct candidate *app1 = offer(arena, "app", "1", 1), *app2 = offer(arena, "app", "2", 0);
    struct candidate *lib1 = offer(arena, "lib", "1", 1), *lib2 = offer(arena, "lib", "2", 0);
    require(arena, &app1->needs, "lib", lib1, lib2);
    require(arena, &app2->needs, "lib 2", lib2);
    struct problem problem = {};
    require(arena, &problem.requests, "app", app1, app2);
    assert_string_equal(answer(arena, &problem), "app2 lib2");
    lib1->pinned = true;
    assert_string_equal(answer(arena, &problem), "app1 lib1");
    require(arena, &problem.bans, "app 1", app1);
    assert_string_equal(answer(arena, &problem), "app2 lib2");
}

static void the_first_alternative_wins_unless_another_is_there(void **state)
{
    (void)state;
    scoped_arena struct arena *arena = arena_new();
    struct candidate *app = offer(arena, "app", "", 0), *other = offer(arena, "other", "", 0);
    struct candidate *gawk = offer(arena, "gawk", "", 0), *mawk = offer(arena, "mawk", "", 0);
    require(arena, &other->needs, "other | gawk", other, gawk);
    require(arena, &app->needs, "mawk | gawk", mawk, gawk);
    struct problem problem = {};
    require(arena, &problem.requests, "other", other);
    require(arena, &problem.requests, "app", app);
    assert_string_equal(answer(arena, &problem), "app mawk other");
    require(arena, &problem.requests, "gawk", gawk);
    assert_string_equal(answer(arena, &problem), "app gawk other");
}

static void a_conflict_is_explained(void **state)
{
    (void)state;
    scoped_arena struct arena *arena = arena_new();
    struct candidate *app = offer(arena, "app", "1", 0), *lib = offer(arena, "lib", "2", 0);
    struct candidate *tool = offer(arena, "tool", "3", 0);
    require(arena, &app->needs, "lib >1", lib);
    require(arena, &lib->conflicts, "tool", tool, lib);
    struct problem problem = {};
    require(arena, &problem.requests, "app", app);
    assert_string_equal(answer(arena, &problem), "app1 lib2");
    require(arena, &problem.requests, "tool", tool);
    assert_string_equal(answer(arena, &problem), "no set of packages meets all of these:\n"
                                                 "  - the recipe asks for `app`\n"
                                                 "  - the recipe asks for `tool`\n"
                                                 "  - app 1 needs `lib >1`\n"
                                                 "  - lib 2 conflicts with `tool`");
}

static void a_missing_package_is_named(void **state)
{
    (void)state;
    scoped_arena struct arena *arena = arena_new();
    struct problem problem = {};
    require(arena, &problem.requests, "ghost", nullptr);
    assert_string_equal(
        answer(arena, &problem),
        "no set of packages meets all of these:\n  - the recipe asks for `ghost`, which nothing provides");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pin_moves_only_when_it_must),
        cmocka_unit_test(the_first_alternative_wins_unless_another_is_there),
        cmocka_unit_test(a_conflict_is_explained),
        cmocka_unit_test(a_missing_package_is_named),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
