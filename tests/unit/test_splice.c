#include "support.h"

#include "../support/spliced.h"

#include <zstd.h>

static void add_random(struct buf *out, uint64_t *seed, size_t len, size_t alphabet)
{
    char *at = buf_reserve(out, len);
    for (size_t i = 0; i < len; i++)
        at[i] = (char)random_below(seed, 1 + random_below(seed, alphabet));
    out->len += len;
}

static void add_repeat(struct buf *out, size_t len, size_t distance)
{
    char *at = buf_reserve(out, len);
    for (size_t i = 0; i < len; i++)
        at[i] = (at - distance)[i];
    out->len += len;
}

/* Noise, runs and repeats from near and far, often at a distance used before: all that blocks inherit. */
static struct buf generate(uint64_t *seed, size_t size, size_t farthest)
{
    struct buf data = {};
    size_t alphabet = 2 + random_below(seed, 255), distances[4] = {1, 4, 8, 64};
    add_random(&data, seed, 64, alphabet);
    while (data.len < size) {
        size_t kind = random_below(seed, 4000), *distance = &distances[random_below(seed, 4)];
        size_t reach = farthest >> random_below(seed, 8);
        if (kind < 2)
            add_repeat(&data, random_below(seed, size / 16), 1);
        else if (kind < 3)
            add_random(&data, seed, random_below(seed, size / 32), 1 << 16);
        else if (kind < 6)
            alphabet = 2 + random_below(seed, 255);
        else if (kind < 1600)
            add_random(&data, seed, random_below(seed, 40), alphabet);
        else if (kind < 2400)
            *distance = 1 + random_below(seed, MIN(data.len, reach));
        else
            add_repeat(&data, 3 + random_below(seed, 120), *distance);
    }
    return data;
}

/* Ends a block after about `block` bytes, and now and then the frame if `has_frames`. */
static struct buf compress(ZSTD_CCtx *zstd, struct bytes data, uint64_t *seed, size_t block, bool has_frames)
{
    struct buf packed = {};
    for (ZSTD_inBuffer in = {data.data}; in.size < data.len;) {
        size_t len = 1 + random_below(seed, 2 * block);
        in.size = MIN(in.size + len, data.len);
        bool ends = in.size == data.len || (has_frames && random_below(seed, 8) == 0);
        size_t room = ZSTD_compressBound(len) + KIB;
        ZSTD_outBuffer out = {buf_reserve(&packed, room), room};
        assert_int_equal(ZSTD_compressStream2(zstd, &out, &in, ends ? ZSTD_e_end : ZSTD_e_flush), 0);
        packed.len += out.pos;
    }
    ZSTD_freeCCtx(zstd);
    return packed;
}

static ZSTD_CCtx *compressor(size_t level, size_t window_log)
{
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, (int)level);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, (int)window_log);
    return zstd;
}

/* Gives the size of the splice's output. */
static size_t check_splice(const struct buf *packed, struct edits edits)
{
    scoped_buf struct buf plain = {};
    scoped_buf struct buf spliced = {};
    splice_with_edits(buf_bytes(packed), edits, SIZE_MAX, GIB, &plain, &spliced);
    if (!decodes_to(buf_bytes(&spliced), buf_bytes(&plain)))
        fail_msg("seed %zu decodes wrongly", (size_t)edits.seed);
    return spliced.len;
}

static void any_edit_of_any_frames_decodes_to_what_was_written(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        size_t block = (size_t)64 << random_below(&seed, 9), window_log = 10 + random_below(&seed, 9);
        scoped_buf struct buf data = generate(&seed, 32 * block, (size_t)2 << window_log);
        ZSTD_CCtx *zstd = compressor(1 + random_below(&seed, block > 2 * KIB ? 9 : 19), window_log);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, (int)random_below(&seed, 2));
        scoped_buf struct buf packed = compress(zstd, buf_bytes(&data), &seed, block, round % 4 == 0);
        for (size_t spacing = block / 2; spacing <= 8 * block; spacing *= 4)
            check_splice(&packed, (struct edits){round, spacing});
    }
}

static void matches_may_reach_the_edge_of_the_window_or_past_it(void **state)
{
    (void)state;
    for (uint64_t is_past = 0; is_past < 2; is_past++) {
        uint64_t seed = is_past;
        size_t distance = is_past ? 8 * MIB + 380 * KIB : 8 * MIB - 200 * KIB;
        scoped_buf struct buf data = generate(&seed, 7 * MIB, MIB);
        add_random(&data, &seed, distance - data.len, 256);
        add_repeat(&data, 10 * MIB, distance);
        ZSTD_CCtx *zstd = compressor(1, 23 + is_past);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_enableLongDistanceMatching, 1);
        scoped_buf struct buf packed = compress(zstd, buf_bytes(&data), &seed, 4 * MIB, false);
        check_splice(&packed, (struct edits){});
        check_splice(&packed, (struct edits){seed, 3 * MIB});
    }
}

static void blocks_are_kept_again_after_an_edit(void **state)
{
    (void)state;
    uint64_t seed = 1;
    scoped_buf struct buf data = generate(&seed, 4 * MIB, 16 * KIB);
    scoped_buf struct buf packed = compress(compressor(1, 17), buf_bytes(&data), &seed, 4 * MIB, false);
    scoped_buf struct buf plain = {};
    scoped_buf struct buf spliced = {};
    splice_with_edits(buf_bytes(&packed), (struct edits){seed, MIB}, SIZE_MAX, GIB, &plain, &spliced);
    size_t samples = 20, kept = 0;
    for (size_t i = 0; i < samples; i++)
        kept += memmem(spliced.data, spliced.len, packed.data + i * packed.len / samples, KIB) != nullptr;
    assert_in_range(kept, samples / 2, samples - 1);
}

static void the_output_does_not_depend_on_how_writes_are_split(void **state)
{
    (void)state;
    uint64_t seed = 2;
    scoped_buf struct buf data = generate(&seed, MIB, 64 * KIB);
    scoped_buf struct buf packed = compress(compressor(5, 16), buf_bytes(&data), &seed, 32 * KIB, false);
    scoped_buf struct buf plain = {};
    scoped_buf struct buf whole = {};
    scoped_buf struct buf split = {};
    splice_with_edits(buf_bytes(&packed), (struct edits){seed, 200 * KIB}, SIZE_MAX, GIB, &plain, &whole);
    splice_with_edits(buf_bytes(&packed), (struct edits){seed, 200 * KIB}, 777, GIB, &plain, &split);
    assert_int_equal(whole.len, split.len);
    assert_memory_equal(whole.data, split.data, whole.len);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_edit_of_any_frames_decodes_to_what_was_written),
        cmocka_unit_test(matches_may_reach_the_edge_of_the_window_or_past_it),
        cmocka_unit_test(blocks_are_kept_again_after_an_edit),
        cmocka_unit_test(the_output_does_not_depend_on_how_writes_are_split),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
