#include "support.h"

#include "convert/conda_prefix.h"

#include <string.h>

#define PLACEHOLDER "/home/build/placehold_placehold_placehold"

/* Hands out its bytes a few at a time, so that placeholders straddle reads. */
struct trickle {
    struct reader reader;
    struct reader *source;
    uint64_t seed;
};

static bool fill_trickle(struct reader *reader, struct error *err)
{
    struct trickle *self = (struct trickle *)reader;
    return reader_take(self->source, 1 + random_below(&self->seed, 60), &reader->window, err);
}

static void binary_files_keep_their_length_and_their_strings(void **state)
{
    (void)state;
    static const char *const parts[] = {"/lib", ":", "/home/build/place", "x"};
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        scoped_buf struct buf input = {};
        scoped_buf struct buf expected = {};
        for (size_t count = random_below(&seed, 20); count; count--) {
            size_t kind = random_below(&seed, ARRAY_LEN(parts) + 2);
            if (kind < ARRAY_LEN(parts)) {
                buf_add_text(&input, parts[kind]);
                buf_add_text(&expected, parts[kind]);
            } else if (kind == ARRAY_LEN(parts)) {
                buf_add_text(&input, PLACEHOLDER);
                buf_add_text(&expected, CONDA_PREFIX);
            } else {
                buf_add_zeros(&input, 1);
                buf_add_zeros(&expected, input.len - expected.len);
            }
        }
        buf_add_zeros(&expected, input.len - expected.len);

        scoped_error struct error err = {};
        scoped_buf struct buf actual = {};
        scoped_reader struct reader *source = reader_from_bytes(buf_bytes(&input));
        struct trickle trickle = {{.fill = fill_trickle}, source, round};
        scoped_reader struct reader *replaced = conda_prefix_replace_binary(&trickle.reader, PLACEHOLDER);
        assert_ok(reader_read_all(replaced, SIZE_MAX, &actual, &err), &err);
        assert_int_equal(actual.len, expected.len);
        assert_memory_equal(actual.data, expected.data, expected.len);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(binary_files_keep_their_length_and_their_strings)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
