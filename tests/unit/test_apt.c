#include "base/text.h"
#include "format/control.h"
#include "resolve/apt/index.h"
#include "resolve/apt/relation.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static int sign(int number)
{
    return (number > 0) - (number < 0);
}

static void orders_versions_as_dpkg_does(void **state)
{
    (void)state;
    static const char *const ascending[] = {
        "0~~",
        "0~",
        "0",
        "0.9",
        "1.0~rc1",
        "1.0",
        "1.0-1~bpo1",
        "1.0-1",
        "1.0-1+b1",
        "1.0-1.1",
        "1.0-2",
        "1.0-10",
        "1.0a",
        "1.0+dfsg-1",
        "1.0-1-1",
        "1.0.1",
        "1.2",
        "1.10",
        "99999999999999999999998",
        "99999999999999999999999",
        "1:0.1",
        "2:0",
        "10:0",
    };
    for (size_t i = 0; i < ARRAY_LEN(ascending); i++)
        for (size_t j = 0; j < ARRAY_LEN(ascending); j++)
            if (sign(apt_version_compare(ascending[i], ascending[j])) != sign((int)i - (int)j))
                fail_msg("wrong order of %s and %s", ascending[i], ascending[j]);
    assert_int_equal(apt_version_compare("0:1.01-0", "1.1"), 0);
}

static void matches_relations(void **state)
{
    (void)state;
    static const struct {
        const char *relation, *version;
        bool accepts;
    } examples[] = {
        {"libc6", "1", true},
        {"libc6", nullptr, true},
        {"libc6 (>= 1)", nullptr, false},
        {"libc6 (>= 2.34)", "2.34", true},
        {"libc6(>>2.34)", "2.34", false},
        {"libc6 (<< 2.37)", "2.36-9", true},
        {"libc6 (< 2)", "2", true},
        {" perl:any (= 5) ", "5-0", true},
        {"git=1:2.39.*", "1:2.39.5-1", true},
        {"git=1:2.39.*", "1:2.47", false},
        {"g++>=4:12", "4:12.2", true},
        {"a (<=\n 1)", "1.1", false},
    };
    scoped_arena struct arena *arena = arena_new();
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        struct apt_relation relation;
        if (!apt_relation_parse(arena, examples[i].relation, &relation) ||
            apt_relation_accepts(&relation, examples[i].version) != examples[i].accepts)
            fail_msg("`%s` is misread", examples[i].relation);
    }
}

static void refuses_what_is_no_relation(void **state)
{
    (void)state;
    static const char *const examples[] = {"",          "git curl", "git=", "git (>= 1",
                                           "git (~ 1)", "../git",   "a | b"};
    scoped_arena struct arena *arena = arena_new();
    for (size_t i = 0; i < ARRAY_LEN(examples); i++)
        if (apt_relation_parse(arena, examples[i], &(struct apt_relation){}))
            fail_msg("`%s` is accepted", examples[i]);
}

static void reads_fields_of_the_first_stanza(void **state)
{
    (void)state;
    scoped_arena struct arena *arena = arena_new();
    struct bytes text = text_bytes("Description: one\n Size: 9\nsize:  3 \n\nPackage: next\n");
    assert_string_equal(control_get(arena, text, "Size"), "3");
    assert_string_equal(control_get(arena, text, "Description"), "one\n Size: 9");
    assert_null(control_get(arena, text, "Package"));
}

struct trickle {
    struct reader reader;
    struct bytes rest;
    unsigned seed;
};

static bool fill_trickle(struct reader *reader, struct error *err)
{
    (void)err;
    struct trickle *self = (struct trickle *)reader;
    size_t wanted = 1 + (size_t)rand_r(&self->seed) % 40;
    reader->window = (struct bytes){self->rest.data, MIN(wanted, self->rest.len)};
    self->rest = (struct bytes){self->rest.data + reader->window.len, self->rest.len - reader->window.len};
    return true;
}

#define REQUIRED "Version: 1\nArchitecture: all\nFilename: f\nSize: 1\nSHA256: 0"

static void compacts_an_index_however_it_arrives(void **state)
{
    (void)state;
    const char *text =
        "\nPackage: a\nDepends: b,\n c\n" REQUIRED "\n\n\nPackage: incomplete\n\nPackage: b\n" REQUIRED;
    for (unsigned seed = 0; seed < 200; seed++) {
        struct trickle source = {{.fill = fill_trickle}, text_bytes(text), seed};
        scoped_buf struct buf compact = {};
        scoped_error struct error err = {};
        assert_true(apt_index_compact(&source.reader, &compact, &err));

        struct bytes rest = buf_bytes(&compact);
        struct apt_record record;
        assert_true(apt_index_next(&rest, &record));
        assert_string_equal(record.fields[APT_DEPENDS], "b,\n c");
        assert_true(apt_index_next(&rest, &record));
        assert_string_equal(record.fields[APT_PACKAGE], "b");
        assert_null(record.fields[APT_DEPENDS]);
        assert_false(apt_index_next(&rest, &record));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(orders_versions_as_dpkg_does),
        cmocka_unit_test(matches_relations),
        cmocka_unit_test(refuses_what_is_no_relation),
        cmocka_unit_test(reads_fields_of_the_first_stanza),
        cmocka_unit_test(compacts_an_index_however_it_arrives),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
