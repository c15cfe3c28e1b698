#include "support.h"

#include "base/text.h"
#include "format/codec.h"
#include "format/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

static const char *random_path(struct arena *arena, uint64_t *seed)
{
    struct strv names = {};
    for (size_t count = 1 + random_below(seed, 6); count; count--) {
        size_t len = 1 + random_below(seed, random_below(seed, 3) ? 30 : 130);
        vec_push(arena, &names, memset(arena_alloc(arena, len + 1), 'a' + (int)random_below(seed, 26), len));
    }
    return strv_join(arena, &names, "/");
}

static struct tar_entry random_entry(struct arena *arena, uint64_t *seed)
{
    static const enum tar_type types[] = {TAR_FILE, TAR_FILE, TAR_SYMLINK, TAR_HARDLINK, TAR_DIRECTORY};
    struct tar_entry entry = {.path = random_path(arena, seed),
                              .type = types[random_below(seed, ARRAY_LEN(types))]};
    entry.link = entry.type == TAR_SYMLINK || entry.type == TAR_HARDLINK ? random_path(arena, seed) : nullptr;
    entry.size = entry.type == TAR_FILE ? random_below(seed, 1500) : 0;
    entry.mode = (uint32_t)random_below(seed, 010000);
    entry.uid = (uint32_t)random_below(seed, 1 << 22);
    entry.mtime = (int64_t)random_below(seed, 1 << 30) * 16 - 100000000;
    return entry;
}

static struct bytes archive_of(struct arena *arena, const struct tar_entry *entry, const struct buf *header)
{
    scoped_buf struct buf archive = {};
    buf_add(&archive, header->data, header->len);
    buf_add_zeros(&archive, roundup(entry->size, TAR_BLOCK) + 2 * TAR_BLOCK);
    return buf_to_bytes(&archive, arena);
}

static void assert_libarchive_reads(struct arena *arena, struct bytes archive,
                                    const struct tar_entry *expected)
{
    struct archive *oracle = archive_read_new();
    struct archive_entry *entry;
    archive_read_support_format_tar(oracle);
    assert_int_equal(archive_read_open_memory(oracle, archive.data, archive.len), ARCHIVE_OK);
    assert_int_equal(archive_read_next_header(oracle, &entry), ARCHIVE_OK);
    assert_string_equal(
        archive_entry_pathname(entry),
        arena_printf(arena, "%s%s", expected->path, expected->type == TAR_DIRECTORY ? "/" : ""));
    assert_true(text_equal(expected->link, expected->type == TAR_SYMLINK ? archive_entry_symlink(entry)
                                                                         : archive_entry_hardlink(entry)));
    assert_int_equal(archive_entry_perm(entry), expected->mode);
    assert_int_equal(archive_entry_uid(entry), expected->uid);
    assert_int_equal(archive_entry_size(entry), expected->size);
    assert_int_equal(archive_entry_mtime(entry), expected->mtime);
    archive_read_free(oracle);
}

static void headers_mean_the_same_to_us_and_to_libarchive(void **state)
{
    struct arena *arena = ((struct context *)*state)->arena;
    scoped_error struct error err = {};
    int relocated = 0;
    for (uint64_t round = 0, seed = 1; round < 3000; round++) {
        struct tar_entry entry = random_entry(arena, &seed);
        scoped_buf struct buf header = {};
        tar_header_encode(&header, &entry);
        struct bytes archive = archive_of(arena, &entry, &header);
        assert_libarchive_reads(arena, archive, &entry);

        scoped_reader struct reader *source = reader_from_bytes(archive);
        struct tar_reader *tar = tar_reader_new(arena, source, 0);
        const struct tar_entry *read;
        assert_ok(tar_next(tar, &read, &err), &err);
        scoped_buf struct buf again = {};
        tar_header_encode(&again, read);
        assert_int_equal(again.len, header.len);
        assert_memory_equal(again.data, header.data, header.len);

        entry.path = arena_printf(arena, "opt/conda/%s", entry.path);
        entry.uid = 0;
        scoped_buf struct buf moved = {};
        if (tar_header_relocate(&moved, tar_raw_header(tar), &entry)) {
            relocated++;
            assert_int_equal(moved.len, header.len);
            assert_libarchive_reads(arena, archive_of(arena, &entry, &moved), &entry);
        }
    }
    assert_true(relocated > 200);
}

static void paths_that_leave_the_archive_are_refused(void **state)
{
    struct arena *arena = ((struct context *)*state)->arena;
    const struct tar_entry hostile[] = {{"../x", .type = TAR_FILE},
                                        {"a/../../x", .type = TAR_DIRECTORY},
                                        {"x", "../../etc/shadow", TAR_HARDLINK}};
    for (size_t i = 0; i < ARRAY_LEN(hostile); i++) {
        scoped_error struct error err = {};
        scoped_buf struct buf header = {};
        tar_header_encode(&header, &hostile[i]);
        scoped_reader struct reader *source = reader_from_bytes(buf_bytes(&header));
        const struct tar_entry *read;
        assert_false(tar_next(tar_reader_new(arena, source, 0), &read, &err));
        assert_non_null(strstr(err.cause, "leads out"));
    }
}

static struct bytes compress(struct arena *arena, enum codec codec, unsigned threads, struct bytes data,
                             uint64_t seed)
{
    scoped_error struct error err = {};
    scoped_buf struct buf packed = {};
    scoped_writer struct writer *sink = writer_to_buf(&packed);
    scoped_writer struct writer *encoder = codec_encoder(codec, pool_new(arena, threads), sink);
    for (size_t done = 0, len; done < data.len; done += len) {
        len = 1 + random_below(&seed, 3 * MIB);
        len = MIN(len, data.len - done);
        assert_ok(writer_write(encoder, data.data + done, len, &err), &err);
    }
    assert_ok(writer_finish(encoder, &err), &err);
    return buf_to_bytes(&packed, arena);
}

static bool decompress(struct bytes packed, struct buf *out, struct error *err)
{
    scoped_reader struct reader *source = reader_from_bytes(packed);
    scoped_reader struct reader *decoder = codec_decoder(source);
    return reader_read_all(decoder, SIZE_MAX, out, err);
}

static void compressed_bytes_do_not_depend_on_threads_or_writes(void **state)
{
    struct arena *arena = ((struct context *)*state)->arena;
    size_t size = 40 * MIB + 5;
    uint8_t *data = arena_alloc(arena, size);
    for (uint64_t at = 0, seed = 2; at < size; at += 1 + random_below(&seed, 200))
        data[at] = (uint8_t)seed;

    for (enum codec codec = CODEC_ZSTD; codec <= CODEC_GZIP; codec++) {
        struct bytes alone = compress(arena, codec, 1, (struct bytes){data, size}, 3);
        struct bytes together = compress(arena, codec, 4, (struct bytes){data, size}, 4);
        assert_int_equal(alone.len, together.len);
        assert_true(memcmp(alone.data, together.data, alone.len) == 0);

        scoped_error struct error err = {};
        scoped_buf struct buf decoded = {};
        assert_ok(decompress(alone, &decoded, &err), &err);
        assert_int_equal(decoded.len, size);
        assert_true(memcmp(decoded.data, data, size) == 0);
        assert_false(decompress((struct bytes){alone.data, alone.len / 3}, &decoded, &err));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        context_test(headers_mean_the_same_to_us_and_to_libarchive),
        context_test(paths_that_leave_the_archive_are_refused),
        context_test(compressed_bytes_do_not_depend_on_threads_or_writes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
