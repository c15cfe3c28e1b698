/* What holds for well-known registries, which no test may contact. */
#include "support.h"

#include "base/path.h"
#include "base/text.h"
#include "fetch/credentials.h"
#include "ship/place.h"
#include "ship/upload.h"

static void completes_names_as_docker_does(void **state)
{
    const struct context *ctx = *state;
    static const char *const examples[][2] = {
        {"ubuntu", "docker.io/library/ubuntu:latest"},
        {"docker://nvidia/cuda:12.4.1-base", "docker.io/nvidia/cuda:12.4.1-base"},
        {"index.docker.io/debian:12", "docker.io/library/debian:12"},
        {"localhost/app", "localhost/app:latest"},
        {"Host:5000/a__b/c--d", "host:5000/a__b/c--d:latest"},
        {"[::1]:5000/app:1", "[::1]:5000/app:1"},
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        scoped_error struct error err = {};
        struct reference reference;
        assert_ok(reference_parse(ctx->arena, examples[i][0], &reference, &err), &err);
        assert_string_equal(reference_format(ctx->arena, &reference), examples[i][1]);
    }
    assert_string_equal(place_for_pyxis(ctx->arena, "docker://lab/app:1"), "registry-1.docker.io#lab/app:1");
}

static void finds_docker_hubs_login_under_its_old_address(void **state)
{
    const struct context *ctx = *state;
    scoped_error struct error err = {};
    const char *path = path_join(ctx->arena, cache_root(ctx->cache), "config.json");
    struct reference reference;
    struct credentials credentials;
    setenv("REGISTRY_AUTH_FILE", path, 1);
    assert_ok(file_write(path,
                         text_bytes("{\"auths\": {\"https://index.docker.io/v1/\": {\"auth\": \"YTpi\"}}}"),
                         0600, &err),
              &err);
    assert_ok(reference_parse(ctx->arena, "lab/app", &reference, &err), &err);
    assert_ok(credentials_find(ctx->arena, &reference, &credentials, &err), &err);
    assert_string_equal(credentials.basic, "YTpi");
}

static void knows_published_layer_limits(void **state)
{
    (void)state;
    assert_int_equal(upload_size_limit("ghcr.io"), 10 * GIB);
    assert_int_equal(upload_size_limit("123456789012.dkr.ecr.eu-west-1.amazonaws.com"), 52000 * MIB);
    assert_int_equal(upload_size_limit("ghcr.io.example"), UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        context_test(completes_names_as_docker_does),
        context_test(finds_docker_hubs_login_under_its_old_address),
        cmocka_unit_test(knows_published_layer_limits),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
