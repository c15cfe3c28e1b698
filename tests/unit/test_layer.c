#include "piece/layer.h"

#include "base/file.h"
#include "piece/draft.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static void add_piece(struct context *ctx, struct tree *tree, const char *name, const char *own_file)
{
    scoped_error struct error err = {};
    struct draft draft = {.arena = ctx->arena};
    draft_text(&draft, "shared", "");
    draft_text(&draft, own_file, "");
    const struct piece *piece;
    assert_true(draft_to_piece(ctx, &draft, name, CODEC_ZSTD, &piece, &err) && tree_add(tree, piece, &err));
}

/* As with the bytecode of NVIDIA's wheels, which all have one empty nvidia/__init__.py. */
static void a_pruned_piece_keeps_its_name_whatever_the_cache_holds(void **state)
{
    (void)state;
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    char folder[] = "/tmp/cudabox-layer-XXXXXX";
    assert_non_null(mkdtemp(folder));
    setenv("CUDABOX_CACHE", folder, true);
    struct context ctx = {.arena = arena, .pool = pool_new(arena, 1)};
    assert_true(cache_open(arena, &ctx.cache, &err));

    static const char *const names[] = {"cublas 12.1 bytecode", "cublas 12.4 bytecode"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        struct tree *tree = tree_new(arena);
        add_piece(&ctx, tree, names[i], "cublas");
        add_piece(&ctx, tree, "cufft 11 bytecode", "cufft");
        struct pieces pruned;
        assert_true(layer_prune(&ctx, tree, 0, CODEC_ZSTD, &pruned, &err));
        assert_int_equal(pruned.items[0]->entries.len, 1);
        assert_string_equal(pruned.items[0]->name, names[i]);
    }
    assert_true(folder_remove(folder, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pruned_piece_keeps_its_name_whatever_the_cache_holds),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
