#include "steps/step.h"

#include "base/pack.h"
#include "base/text.h"
#include "steps/supervise.h"
#include "steps/workspace.h"

/* A command need not give the same result twice, so it runs for one codec and the other's piece is a copy. */
#define STEP_CODEC CODEC_ZSTD

static struct strv environment(struct arena *arena, const struct step *step)
{
    struct map values = {};
    map_put(arena, &values, "HOME", "/root");
    map_put(arena, &values, "PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    map_put(arena, &values, "SOURCE_DATE_EPOCH", arena_printf(arena, "%d", TAR_CONSTANT_TIME));
    for (size_t i = 0; step->env && i < step->env->entries.len; i++)
        map_put(arena, &values, step->env->entries.items[i].key, step->env->entries.items[i].value);
    struct strv env = {};
    map_each(variable, &values)
        strv_add(arena, &env, arena_printf(arena, "%s=%s", variable->key, (const char *)variable->value));
    return env;
}

static struct sha256 key_of(const struct tree *tree, const struct step *step)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_buf struct buf inputs = {};
    vec_each(placement, &tree->placements)
        piece_describe(placement->piece, &inputs);
    for (size_t i = 0; step->installs && i < step->installs->len; i++)
        piece_describe(step->installs->items[i], &inputs);
    struct strv env = environment(arena, step);
    pack_text(&inputs, text_shell_command(arena, &step->argv));
    pack_text(&inputs, text_shell_command(arena, &env));
    pack_text(&inputs, step->folder);
    pack_text(&inputs, step->inputs);
    return piece_key(STEP_CODEC, "step %u %s", step->ordinal, sha256_of(buf_bytes(&inputs)).hex);
}

static struct mounts all_mounts(struct arena *arena, const struct step *step)
{
    struct mounts mounts = {};
    vec_each(mount, &step->mounts)
        vec_push(arena, &mounts, *mount);
    vec_each(secret, &step->secrets)
        vec_push(arena, &mounts,
                 (struct mount){MOUNT_BIND, secret->file,
                                arena_printf(arena, SECRETS_FOLDER "/%s", secret->name), .read_only = true});
    if (step->folder)
        vec_push(arena, &mounts, (struct mount){MOUNT_FOLDER, .target = step->folder});
    return mounts;
}

static bool capture(struct piece_writer *writer, void *workspace, struct error *err)
{
    return workspace_capture(workspace, writer, err);
}

static bool execute(struct context *ctx, const struct tree *tree, const struct step *step,
                    const struct sha256 *key, const struct piece **out, struct error *err)
{
    if (!text_equal(step->arch, HOST_ARCH)) {
        error_set(err, ERROR_HOST, "this " HOST_ARCH " machine cannot run the programs of an %s image",
                  step->arch);
        return error_hint(
            err, "build on an %s machine, or use the slim base with no `apt`, `run` or source package",
            step->arch);
    }
    scoped_arena struct arena *arena = arena_new();
    struct workspace workspace;
    if (!sandbox_probe(err) || !workspace_open(ctx, arena, tree, step, &workspace, err))
        return false;

    const struct sandbox sandbox = {.root = workspace.root,
                                    .writes = SANDBOX_IN_PLACE,
                                    .mounts = all_mounts(arena, step),
                                    .argv = step->argv,
                                    .env = environment(arena, step),
                                    .folder = step->folder,
                                    .isolated = true,
                                    .no_network = !step->uses_network || ctx->offline};
    const struct supervision supervision = {&workspace.owners, &step->secrets,
                                            step->shows_output ? ctx->ui : nullptr};
    const struct piece_order order = {
        *key, step->name, STEP_CODEC, .is_layer = true, .produce = capture, .state = &workspace};
    return supervise(&sandbox, &supervision, err) && piece_make(ctx, &order, out, err);
}

static bool copy_entry(void *writer, const struct piece_entry *entry, struct reader *data, struct error *err)
{
    return piece_add(writer, &entry->header, data, err);
}

static bool copy_piece(struct piece_writer *writer, void *state, struct error *err)
{
    const struct piece *piece = state;
    vec_each(entry, &piece->entries)
        if (entry->header.type == TAR_DIRECTORY && !piece_add(writer, &entry->header, nullptr, err))
            return false;
    return piece_read(piece, copy_entry, writer, err);
}

static bool recode(struct context *ctx, enum codec codec, const struct piece **piece, struct error *err)
{
    const struct piece *original = *piece;
    const struct piece_order order = {
        piece_key(codec, "recoded %s %s", original->key.hex, original->diff_id.hex),
        original->name,
        codec,
        .is_layer = true,
        .produce = copy_piece,
        .state = (void *)original};
    return original->codec == codec || piece_make(ctx, &order, piece, err);
}

bool step_is_cached(struct context *ctx, const struct tree *tree, const struct step *step)
{
    struct sha256 key = key_of(tree, step);
    return piece_load(ctx, &key);
}

bool step_run(struct context *ctx, const struct tree *tree, const struct step *step, const struct piece **out,
              struct error *err)
{
    struct sha256 key = key_of(tree, step);
    *out = piece_load(ctx, &key);
    if (!*out) {
        double start = ui_clock();
        ui_step(ctx->ui, "Running", "%s", step->name);
        if (!execute(ctx, tree, step, &key, out, err))
            return error_context(err, "running %s", step->name);
        ui_step(ctx->ui, "Ran", "in %.1f s, adding %s", ui_clock() - start,
                text_size(ctx->arena, (*out)->unpacked_size));
    }
    return recode(ctx, step->codec, out, err);
}
