/* Where `run` puts the current folder, for folders that a test cannot make. */
#include "support.h"

#include "cli/launch.h"

static void a_folder_moves_only_if_it_would_hide_the_images_own(void **state)
{
    (void)state;
    static const char *const stay[] = {"/library/me", "/processed", "/opt/app", "/var/tmp/me"};
    static const char *const move[] = {"/", "/opt", "/lib64", "/usr/src/app", "/opt/conda/envs"};
    for (size_t i = 0; i < ARRAY_LEN(stay); i++)
        assert_string_equal(launch_place_for(stay[i]), stay[i]);
    for (size_t i = 0; i < ARRAY_LEN(move); i++)
        assert_string_equal(launch_place_for(move[i]), "/mnt/work");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_folder_moves_only_if_it_would_hide_the_images_own)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
