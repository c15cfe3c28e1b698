#include "recipe/target.h"

#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* "TOOLKIT on DRIVER", with cuDNN's bounds if it is wanted; or the refusal and its hint. */
static const char *outcome(struct arena *arena, const char *keys, struct target *target)
{
    scoped_error struct error err = {};
    struct recipe recipe;
    struct target_choices choices;
    assert_true(
        recipe_parse(arena, "app.json", text_bytes(arena_printf(arena, "{%s}", keys)), &recipe, &err));
    if (!target_choices(catalog_load(arena), &recipe, &choices, &err))
        return arena_printf(arena, "%s | %s", err.cause, err.hint ? err.hint : "");
    const struct target_choice *best = &choices.items[0];
    *target = best->target;
    const char *text = arena_printf(arena, "%s on %s", best->toolkit_prefix, target->driver);
    return best->cudnn_prefix ? arena_printf(arena, "%s, cuDNN %s to %s", text, best->cudnn_from,
                                             best->cudnn_below ? best->cudnn_below : "any")
                              : text;
}

static void check_outcomes(const char *const (*rows)[2], size_t count)
{
    scoped_arena struct arena *arena = arena_new();
    for (size_t i = 0; i < count; i++) {
        char *keys = arena_strdup(arena, rows[i][0]);
        for (char *quote = keys; (quote = strchr(quote, '\''));)
            *quote = '"';
        assert_string_equal(outcome(arena, keys, &(struct target){}), rows[i][1]);
    }
}

static void defaults_follow_from_the_driver_and_gpus(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"'driver':535", "12.2 on 535"},
        {"'driver':'535.54.02'", "12.1 on 535.54.02"},
        {"'driver':470", "11.4 on 470"},
        {"'driver':999", "13.5 on 999"},
        {"'toolkit':12.0", "12.0 on 525.60.13"},
        {"'toolkit':12", "12.9 on 575.51.03"},
        {"'toolkit':'12.4.1'", "12.4.1 on 550.54.14"},
        {"'toolkit':12,'driver':550", "12.4 on 550"},
        {"'toolkit':12.4,'driver':535", "12.4 on 535"},
        {"'toolkit':12.4,'driver':470,'compat':true", "12.4 on 470"},
        {"'driver':580,'gpus':['V100'],'cudnn':true", "12.9 on 580, cuDNN 8.8 to 9.11"},
        {"'driver':580,'cudnn':8.9", "12.9 on 580, cuDNN 8.8 to 9.7"},
        {"'driver':580,'cudnn':true", "13.0 on 580, cuDNN 9.12 to any"},
        {"'driver':570,'gpus':['B200'],'cudnn':9", "12.8 on 570, cuDNN 9.7 to any"},
        {"'toolkit':10.0,'cudnn':7.6", "10.0 on 410.48, cuDNN 7 to 8"},
        {"'toolkit':11.1,'gpus':['RTX 4090']", "11.1 on 455.23"},
        {"'toolkit':'14.1','gpus':['sm_130'],'cudnn':'10'", "14.1 on 620, cuDNN 9.12 to any"},
    };
    check_outcomes(rows, ARRAY_LEN(rows));
}

static void a_refusal_names_what_would_work(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"'toolkit':12.4,'driver':470",
         "toolkit 12.4 needs driver 525.60.13 or newer, but `driver` is 470 | set \"toolkit\": \"11.8\", or "
         "\"driver\": \"525\", or \"compat\": true (data-centre GPUs only)"},
        {"'toolkit':12.4,'driver':470,'compat':true,'gpus':['RTX 3090']",
         "toolkit 12.4 needs driver 525.60.13 or newer, but `driver` is 470; `compat` cannot bridge that on "
         "these GPUs | set \"toolkit\": \"11.8\", or \"driver\": \"525\""},
        {"'toolkit':11.1,'gpus':['H100']", "toolkit 11.1 has no code for sm_90 (H100); the first toolkit "
                                           "that has is 11.8 | set \"toolkit\": \"11.8\""},
        {"'toolkit':13.0,'gpus':['V100']", "toolkit 13.0 has no code for sm_70 (V100); the last toolkit that "
                                           "has is 12.9 | set \"toolkit\": \"12.9\""},
        {"'driver':535,'gpus':['B200']",
         "toolkit 12.8, the oldest that suits this recipe, needs driver 570.26 or newer, but `driver` is 535 "
         "| set \"toolkit\": \"12.9\", or \"driver\": \"570\""},
        {"'driver':590,'gpus':['V100']",
         "driver 590 does not support V100: the last branch that does is 580 | set \"driver\": \"580\""},
        {"'toolkit':12.9,'cudnn':'9.12','gpus':['V100']",
         "cuDNN 9.12 does not work with toolkit 12.9 on V100, which takes cuDNN 8.8 or newer, but older than "
         "9.11 | set \"cudnn\": true for the newest that fits"},
        {"'toolkit':9.2,'components':'nvjpeg'", "toolkit 9.2 has no `nvjpeg` | set \"toolkit\": \"10.1\""},
        {"'toolkit':12.7", "cudabox knows no toolkit 12.7 | set \"toolkit\": \"12.8\""},
        {"'toolkit':10.2,'arch':'arm64'",
         "toolkit 10.2 was never released for arm64 servers | set \"toolkit\": \"11.0\""},
        {"'toolkit':12.4,'gpus':['K80','H100']", "toolkit 12.4 has no code for sm_37 (K80); the last toolkit "
                                                 "that has is 11.8 | set \"toolkit\": \"11.8\""},
    };
    check_outcomes(rows, ARRAY_LEN(rows));
}

static void a_flavor_has_only_what_its_toolkit_had(void **state)
{
    (void)state;
    scoped_arena struct arena *arena = arena_new();
    struct target target = {};
    outcome(arena, "\"toolkit\": 9.2, \"flavor\": \"devel\"", &target);
    assert_string_equal(strv_join(arena, &target.components, " "),
                        "cublas cufft cupti curand cusolver cusparse gdb nccl npp nvcc nvrtc nvtx sanitizer");
}

static void the_floor_shapes_the_requirement_and_the_notes(void **state)
{
    (void)state;
    scoped_arena struct arena *arena = arena_new();
    const struct catalog *catalog = catalog_load(arena);
    struct target target = {.toolkit = "12.4", .driver = "535"};
    assert_string_equal(target_requirement(catalog, &target), "cuda>=12.2,driver>=535");
    assert_string_equal(target_cuda(catalog, &target), "12.4");
    assert_non_null(strstr(target_notes(catalog, &target).items[0], "newer PTX"));

    target.driver = "580";
    assert_string_equal(target_cuda(catalog, &target), "13.0");
    assert_int_equal(target_notes(catalog, &target).len, 0);

    target = (struct target){.toolkit = "12.4", .driver = "470", .compat = true};
    assert_string_equal(target_requirement(catalog, &target), "cuda>=11.4,driver>=470");
    assert_non_null(strstr(target_notes(catalog, &target).items[0], "GeForce"));
}

static void gpus_are_known_by_every_usual_name(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"h100", "9.0"},
        {"NVIDIA H100 80GB HBM3", "9.0"},
        {"NVIDIA A100-SXM4-80GB", "8.0"},
        {"A10", "8.6"},
        {"Tesla V100-PCIE-16GB", "7.0"},
        {"NVIDIA GeForce RTX 4070 Ti SUPER", "8.9"},
        {"rtx3080ti", "8.6"},
        {"4090", "8.9"},
        {"A6000", "8.6"},
        {"NVIDIA RTX 6000 Ada Generation", "8.9"},
        {"Quadro RTX 6000", "7.5"},
        {"SM_90a", "9.0"},
        {"sm_120", "12.0"},
        {"compute_75", "7.5"},
        {"86", "8.6"},
        {"9", "9.0"},
        {"13.0", "13.0"},
        {"RTX 6000", nullptr},
        {"A100 H100", nullptr},
        {"9.5", nullptr},
        {"sm_", nullptr},
        {"", nullptr},
        {"H10", nullptr},
    };
    scoped_arena struct arena *arena = arena_new();
    const struct catalog *catalog = catalog_load(arena);
    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        if (!text_equal(catalog_capability(catalog, rows[i][0]), rows[i][1]))
            fail_msg("`%s` is not %s", rows[i][0], rows[i][1] ? rows[i][1] : "unknown");

    /* No two products share a name. */
    struct strv products = catalog_all_products(catalog);
    vec_each(product, &products)
        assert_string_equal(catalog_gpu_name(catalog, *product), *product);
}

static void architectures_are_those_that_nvcc_knows(void **state)
{
    (void)state;
    scoped_arena struct arena *arena = arena_new();
    const struct catalog *catalog = catalog_load(arena);
    struct strv gpus = strv_split(arena, "8.9 7.0 8.6", " ");
    struct strv some = toolkit_architectures(arena, catalog_toolkit(catalog, "11.3"), &gpus);
    struct strv common = toolkit_architectures(arena, catalog_toolkit(catalog, "13.0"), &(struct strv){});
    assert_string_equal(strv_join(arena, &some, " "), "7.0 8.6");
    assert_string_equal(strv_join(arena, &common, " "), "7.5 8.0 8.6 8.9 9.0 10.0 12.0");
}

/* Whatever is offered meets the recipe, for every driver, toolkit and GPU of the tables. */
static void every_choice_runs_on_its_target(void **state)
{
    (void)state;
    scoped_arena struct arena *arena = arena_new();
    const struct catalog *catalog = catalog_load(arena);
    size_t offered = 0;
    vec_each(paired, &catalog->toolkits)
        vec_each(class, &catalog->gpus) {
            scoped_error struct error err = {};
            struct recipe recipe = {.arch = "amd64", .driver = paired->driver};
            struct target_choices choices = {};
            vec_push(arena, &recipe.gpus, class->capability);
            assert_true(target_choices(catalog, &recipe, &choices, &err) || err.kind == ERROR_RECIPE);
            vec_each(choice, &choices) {
                assert_true(version_compare(choice->target.toolkit, paired->version) <= 0);
                assert_true(toolkit_covers(choice->release, class->capability));
                offered++;
            }
        }
    assert_true(offered > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_follow_from_the_driver_and_gpus),
        cmocka_unit_test(a_refusal_names_what_would_work),
        cmocka_unit_test(a_flavor_has_only_what_its_toolkit_had),
        cmocka_unit_test(the_floor_shapes_the_requirement_and_the_notes),
        cmocka_unit_test(gpus_are_known_by_every_usual_name),
        cmocka_unit_test(architectures_are_those_that_nvcc_knows),
        cmocka_unit_test(every_choice_runs_on_its_target),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
