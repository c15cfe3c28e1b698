/* The suite is a program of its own, so its parser is compiled in here. */
#include "../../kernels/checks/requirement.c" /* NOLINT(bugprone-suspicious-include) */

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

struct example {
    const char *expression;
    enum verdict verdict;
};

static void expect_verdicts(const struct host_facts *host, const struct example *examples)
{
    for (; examples->expression; examples++)
        if (requirement_evaluate(examples->expression, host) != examples->verdict)
            fail_msg("wrong verdict for `%s`", examples->expression);
}

static void follows_nvidias_grammar(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"", VERDICT_MET},
        {"  driver>=535  ", VERDICT_MET},
        {"driver>=535.104.5", VERDICT_MET},
        {"driver>535.99", VERDICT_MET},
        {"driver=535", VERDICT_UNMET},
        {"cuda=12.2.0", VERDICT_MET},
        {"CUDA>=12.10", VERDICT_UNMET},
        {"arch!=9.0", VERDICT_UNMET},
        {"brand=Tesla", VERDICT_MET},
        {"brand!=tesla", VERDICT_UNMET},
        {"cuda>=12.0 driver>=550", VERDICT_MET},
        {"cuda>=12.0,driver>=550", VERDICT_UNMET},
        {"cuda>=13,arch>=9 driver>=535,driver<536", VERDICT_MET},
        {"cuda>=12 nonsense", VERDICT_MET},
        {"cuda>=13,nonsense", VERDICT_UNMET},
        {"cuda>=13 nonsense", VERDICT_INVALID},
        {"driver >= 535", VERDICT_INVALID},
        {"driver=>535", VERDICT_INVALID},
        {"driver>=", VERDICT_INVALID},
        {"driver>=r535", VERDICT_INVALID},
        {"brand>tesla", VERDICT_INVALID},
        {"memory>=16", VERDICT_INVALID},
        {},
    };
    expect_verdicts(&(struct host_facts){"12.2", "535.104.05", "9.0", "tesla"}, examples);
}

static void unknown_facts_count_only_when_they_decide(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"driver>=535", VERDICT_UNKNOWN},
        {"driver>=535 cuda>=12", VERDICT_MET},
        {"brand=tesla,cuda>=13", VERDICT_UNMET},
        {"cuda>=13 brand=tesla,cuda>=12", VERDICT_UNKNOWN},
        {},
    };
    expect_verdicts(&(struct host_facts){"12.2", "", "9.0", ""}, examples);
}

static void versions_compare_as_numbers(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 2000; round++) {
        int host = rand_r(&seed) % 400;
        int floor = rand_r(&seed) % 400;
        char driver[32];
        char expression[32];
        snprintf(driver, sizeof driver, "%d.%02d", host / 20, host % 20);
        snprintf(expression, sizeof expression, "driver>=%d.%d", floor / 20, floor % 20);
        assert_int_equal(requirement_evaluate(expression, &(struct host_facts){"", driver, "", ""}),
                         host >= floor ? VERDICT_MET : VERDICT_UNMET);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_nvidias_grammar),
        cmocka_unit_test(unknown_facts_count_only_when_they_decide),
        cmocka_unit_test(versions_compare_as_numbers),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
