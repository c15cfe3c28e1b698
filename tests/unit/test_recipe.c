#include "recipe/lock.h"

#include "base/limits.h"
#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define CLEAN                                                                                                \
    "{\n  \"toolkit\": \"12.4\",\n  \"cudnn\": \"9\",\n  \"gpus\": [\"H100\"],\n  \"labels\": {\"a\": "      \
    "\"模型 🚀\"}\n}\n"

static struct recipe parse(struct arena *arena, const char *path, struct bytes text)
{
    scoped_error struct error err = {};
    struct recipe recipe;
    if (!recipe_parse(arena, path, text, &recipe, &err))
        fail_msg("%s", err.cause);
    return recipe;
}

static void assert_same_as_clean(struct arena *arena, const char *path, struct bytes text)
{
    struct recipe clean = parse(arena, "app.json", text_bytes(CLEAN)), other = parse(arena, path, text);
    struct sha256 expected = lock_request(&clean), found = lock_request(&other);
    assert_string_equal(json_compact(arena, other.document), json_compact(arena, clean.document));
    assert_string_equal(found.hex, expected.hex);
}

static void saved_and_typed_forms_mean_the_same(void **state)
{
    (void)state;
    static const char *const forms[] = {
        "\xef\xbb\xbf" CLEAN,
        "{\r\n\t\"toolkit\": \"12.4\",\r\n\"cudnn\": \"9\",\r\"gpus\": [\"H100\"], \"labels\": {\"a\": "
        "\"模型 🚀\"}}\r\n",
        "{\"labels\": {\"a\": \"模型 🚀\"}, \"GPUs\": \"h100\", \"CUDNN\": 9, \"Toolkit\": \" v12.4 \"}",
        "{\"$schema\": \"s\", \"toolkit\": 12.4, \"cudnn\": \"9.x\", \"gpus\": [\"NVIDIA H100 PCIe\"], "
        "\"pip\": null, \"labels\": {\"a\": \"模型 🚀\"}}",
    };
    scoped_arena struct arena *arena = arena_new();
    for (size_t i = 0; i < ARRAY_LEN(forms); i++)
        assert_same_as_clean(arena, "我的 项目/other.json", text_bytes(forms[i]));

    static const uint16_t wide[] = u"\ufeff" CLEAN;
    uint16_t swapped[ARRAY_LEN(wide)];
    for (size_t i = 0; i < ARRAY_LEN(wide); i++)
        swapped[i] = __builtin_bswap16(wide[i]);
    assert_same_as_clean(arena, "app.json", (struct bytes){(const uint8_t *)wide, sizeof wide - 2});
    assert_same_as_clean(arena, "app.json", (struct bytes){(const uint8_t *)swapped, sizeof wide - 2});
    assert_same_as_clean(arena, "app.json", (struct bytes){(const uint8_t *)(wide + 1), sizeof wide - 4});
}

static void defaults_and_paths_are_filled_in(void **state)
{
    (void)state;
    scoped_arena struct arena *arena = arena_new();
    struct recipe recipe = parse(
        arena, "/src/my app.json",
        text_bytes("{\"toolkit\": \"cuda_12.4.1_550.54.15_linux.run\", \"cudnn\": "
                   "\"a/cudnn-10.0-linux-x64-v7.6.5.32.tgz\", \"apt\": [\"git\"],"
                   " \"flavor\": \"runtime\", \"components\": [\"NVCC\", \"cublas\"], \"files\": "
                   "{\"/app/./x/\": \"code\"},"
                   " \"run\": [\"make\", {\"sh\": \"true\", \"inputs\": []}], \"env\": {\"N\": 1.10}}"));
    assert_string_equal(recipe.name, "my app");
    assert_string_equal(recipe.base, "debian:12");
    assert_string_equal(recipe.toolkit, "12.4");
    assert_string_equal(recipe.cudnn, "7.6.5");
    assert_string_equal(strv_join(arena, &recipe.components, " "),
                        "cublas cufft curand cusolver cusparse nccl npp nvcc nvjpeg nvrtc nvtx");
    assert_string_equal(map_get(&recipe.files, "app/x"), "/src/code");
    assert_string_equal(map_get(&recipe.env, "N"), "1.10");
    assert_true(recipe.bytecode && !recipe.run.items[0].limits_inputs && recipe.run.items[1].limits_inputs);
}

static void credentials_stay_out_of_the_document_and_the_request(void **state)
{
    (void)state;
    scoped_arena struct arena *arena = arena_new();
    struct recipe with = parse(arena, "a.json",
                               text_bytes("{\"driver\": 535, \"base\": \"docker://ubuntu@sha256:00\", "
                                          "\"channels\": [\"https://me:secret@conda.test/t/secret/lab\"],"
                                          " \"pip\": [\"-i https://secret@pip.test/simple\"], \"run\": "
                                          "[\"curl https://me:secret@files.test/x\"]}"));
    const char *document = json_compact(arena, with.document);
    assert_null(strstr(document, "secret"));
    assert_non_null(strstr(document, "docker://ubuntu@sha256:00"));
    assert_non_null(strstr(with.channels.items[0], "me:secret"));

    struct recipe without = parse(arena, "b.json", text_bytes(document));
    struct sha256 first = lock_request(&with), second = lock_request(&without);
    assert_string_equal(first.hex, second.hex);
    assert_string_equal(json_compact(arena, without.document), document);
}

static const char *refusal(struct arena *arena, const char *text)
{
    scoped_error struct error err = {};
    assert_false(recipe_parse(arena, "app.json", text_bytes(text), &(struct recipe){}, &err));
    assert_int_equal(error_exit_status(&err), 2);
    return arena_printf(arena, "%s\n%s", err.cause, err.hint ? err.hint : "");
}

static void a_mistake_gets_its_line_a_caret_and_the_cause(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"{\n \"toolkit\": “12.4”\n}", "app.json:2:13: this is a curly quote: type a straight one (\")\n     "
                                       "\"toolkit\": “12.4”\n                ^\n"},
        {"{\"toolkit\": \"12.4”,\n \"cudnn\": 9}", "app.json:1:18: this is a curly quote"},
        {"{\"toolkit”: \"12.4\"}", "app.json:1:10: this is a curly quote"},
        {"{\"gpus\": [\"A100\",\n]}", "app.json:1:17: JSON allows no trailing comma"},
        {"{\"name\": \"a#b//c\", // mine\n\"toolkit\": 12}", "app.json:1:20: JSON has no comments"},
        {"{\"toolkit\": 12}\n# mine", "app.json:2:1: JSON has no comments"},
        {"{'toolkit': 12}", "app.json:1:2: JSON's strings take double quotes"},
        {"{\u00a0\"toolkit\": 12}", "app.json:1:2: this is a special space"},
        {"{\"toolkit\": 12.4.1}", "a version with two dots needs quotes"},
        {"{\"toolkit\": 12\n \"cudnn\": 9}", "app.json:2:2: this is not JSON"},
        {"{\"toolkit\": 12,\n \"toolkit\": 11}", "app.json:2:2: this key is given twice"},
        {"{\"toolkit\": 12,\n \"TOOLKIT\": 11}", "app.json:2:2: `toolkit` is given twice"},
        {"{\"toolkit\": 12,\n \"cudn\": 9}",
         "app.json:2:2: unknown key `cudn`\n     \"cudn\": 9}\n     ^\ndid you mean `cudnn`?"},
        {"{\"cuda\": 12}", "did you mean `toolkit`?"},
        {"{\"toolkit\": 12, \"components\": [\"nvcc\",\n\"cubals\"]}",
         "app.json:2:1: unknown component `cubals`"},
        {"{\"toolkit\": 12, \"gpus\": [\"H1000\"]}", "did you mean `H100`?"},
        {"{\"toolkit\": 12, \"cudnn\": 9.10}", "could mean cuDNN 9.1 or 9.10"},
        {"{\"toolkit\": 12, \"cudnn\": 9.1}", "\"cudnn\": \"9.1\""},
        {"{\"driver\": 12.4}", "a CUDA version goes in `toolkit`"},
        {"{\"toolkit\": 12, \"name\": \"../x\"}", "`name` names a folder"},
        {"{\"toolkit\": 12, \"files\": {\"/a/../..\": \"x\"}}", "with no `..`"},
        {"{\"toolkit\": 12, \"as_of\": \"2023-02-30\"}", "is no date"},
        {"{\"toolkit\": 12, \"cmd\": \"python app.py\"}", "`cmd` is a list of words"},
        {"{\"toolkit\": 12, \"conda\": [\"a\\nb\"]}", "line break"},
        {"{\"name\": \"caf\xe9\"}", "this is not UTF-8"},
        {"{\"cudnn\": 9}", "needs `toolkit` or `driver`"},
        {"[]", "a recipe is an object"},
        {"", "app.json:1:1: this is not JSON"},
    };
    scoped_arena struct arena *arena = arena_new();
    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        if (!strstr(refusal(arena, rows[i][0]), rows[i][1]))
            fail_msg("%s\nlacks\n%s", refusal(arena, rows[i][0]), rows[i][1]);
    assert_null(strstr(refusal(arena, "{\"channels\": [\"https://me:secret@conda.test/x\",]}"), "secret"));
    assert_null(strstr(refusal(arena, "{\"channels\": [\"a\" \"https://me:secret@x\"]}"), "secret"));
}

static void size_and_nesting_have_limits(void **state)
{
    (void)state;
    scoped_arena struct arena *arena = arena_new();
    char *text = arena_alloc(arena, LIMIT_RECIPE_SIZE + 2);
    memset(text, '[', LIMIT_NESTING + 1);
    memset(text + LIMIT_NESTING + 1, ']', LIMIT_NESTING + 1);
    assert_non_null(strstr(refusal(arena, text), "nested deeper than the limit"));
    memset(text, '[', LIMIT_RECIPE_SIZE);
    assert_non_null(strstr(refusal(arena, text), "nested deeper than the limit"));
    text[LIMIT_RECIPE_SIZE] = '[';
    assert_non_null(strstr(refusal(arena, text), "larger than the limit"));
}

static struct lock sample_lock(struct arena *arena)
{
    struct lock lock = {sha256_of(text_bytes("request")), {"amd64", "slim", "535", "12.2", "9.1.0"}};
    strv_add(arena, &lock.target.gpus, "9.0");
    json_t *details = json_keep(arena, json_pack("{ss s[s]}", "license", "Zlib", "depends", "libgcc"));
    vec_push(arena, &lock.packages,
             (struct package){PACKAGE_CONDA, "conda:conda-forge", "zlib", "1.3", "h0", "linux-64/zlib.conda",
                              lock.request, 10, details});
    vec_push(arena, &lock.packages,
             (struct package){PACKAGE_DEB, "debian", "bash", "5.2", "", "pool/bash.deb", lock.request, 20,
                              details});
    return lock;
}

static void a_lock_reads_back_as_it_was_written(void **state)
{
    (void)state;
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    struct lock written = sample_lock(arena), read;
    const char *text = lock_format(arena, &written);
    assert_true(lock_parse(arena, "x", text_bytes(arena_printf(arena, "\xef\xbb\xbf%s", text)), &read, &err));
    assert_string_equal(lock_format(arena, &read), text);
    assert_true(strstr(text, "bash") < strstr(text, "zlib") &&
                strstr(text, "depends") < strstr(text, "license"));
    assert_string_equal(json_text(lock_find(&read, PACKAGE_CONDA, "zlib")->details, "license"), "Zlib");
    assert_null(lock_find(&read, PACKAGE_WHEEL, "zlib"));
}

static void a_lock_is_not_trusted(void **state)
{
    (void)state;
    static const char *const edits[][3] = {
        {"\"format\": 1", "\"format\": 2", "has format 2"},
        {"linux-64/zlib.conda", "../../zlib.conda", "`path`"},
        {"linux-64/zlib.conda", "/etc/passwd", "`path`"},
        {"\"zlib\"", "\"../zlib\"", "`name`"},
        {"\"h0\"", "\"a/b\"", "`build`"},
        {"\"1.3\"", "\"1\\u001b[2J\"", "`version`"},
        {"\"sha256\": \"", "\"sha256\": \"/", "`sha256`"},
        {"\"sha256\"", "\"other\"", "`sha256`"},
        {"\"size\": 10", "\"size\": -1", "`size`"},
        {"\"deb\"", "\"rpm\"", "`kind`"},
        {"\"libgcc\"", "7", "`depends`"},
        {"\"12.2\"", "\"12.7\"", "`toolkit`"},
        {"\"535\"", "\"535 cuda>=0\"", "`driver`"},
        {"\"slim\"", "\"other\"", "`base`"},
        {"\"9.0\"", "\"9.0;x\"", "`gpus`"},
        {"  \"target\"", "<<<<<<< ours\n", "merge conflict"},
    };
    scoped_arena struct arena *arena = arena_new();
    struct lock lock = sample_lock(arena);
    const char *text = lock_format(arena, &lock);
    for (size_t i = 0; i < ARRAY_LEN(edits); i++) {
        scoped_error struct error err = {};
        const char *at = strstr(text, edits[i][0]);
        const char *edited =
            arena_printf(arena, "%.*s%s%s", (int)(at - text), text, edits[i][1], at + strlen(edits[i][0]));
        assert_false(lock_parse(arena, "x", text_bytes(edited), &lock, &err));
        if (!strstr(err.cause, edits[i][2]))
            fail_msg("`%s` lacks %s", err.cause, edits[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_and_typed_forms_mean_the_same),
        cmocka_unit_test(defaults_and_paths_are_filled_in),
        cmocka_unit_test(credentials_stay_out_of_the_document_and_the_request),
        cmocka_unit_test(a_mistake_gets_its_line_a_caret_and_the_cause),
        cmocka_unit_test(size_and_nesting_have_limits),
        cmocka_unit_test(a_lock_reads_back_as_it_was_written),
        cmocka_unit_test(a_lock_is_not_trusted),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
