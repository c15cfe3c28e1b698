#include "ship/remote.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "fetch/http.h"

#include <stdlib.h>
#include <string.h>

enum {
    PARALLEL_FILES = 4, /* sshd allows ten sessions on a connection */
    RESUME_BLOCK = MIB, /* dd's, below */
    WRONG_CONTENT = 9,  /* the exit status, below */
};

static const char helpers[] =
    "size_of() { if [ -f \"$1\" ]; then wc -c <\"$1\" | tr -d ' '; else echo -1; fi; }\n"
    "has_digest() {\n"
    "  for program in 'openssl dgst -sha256' sha256sum 'shasum -a 256'; do\n"
    "    sum=$($program <\"$1\" 2>/dev/null) || continue\n"
    "    case $sum in *\"$2\"*) return 0;; *) return 1;; esac\n"
    "  done\n"
    "  return 0\n"
    "}\n";

/* Each path on stdin gives the size of that file and of its unfinished twin. */
static const char survey_script[] =
    "while IFS= read -r path; do size_of \"$path\"; size_of \"$path.part\"; done";

/* PATH SIZE DIGEST FIRST_BLOCK. It writes at an offset and does not append, so what is left of a broken
 * session, or another push, can only write the same bytes in the same places. */
static const char receive_script[] = "mkdir -p \"${1%/*}\" || exit\n"
                                     "said=$(dd of=\"$1.part\" bs=1048576 seek=\"$4\" conv=notrunc 2>&1) || "
                                     "{ echo \"$said\" | head -n 1 >&2; exit 1; }\n"
                                     "[ \"$(size_of \"$1.part\")\" = \"$2\" ] && has_digest \"$1.part\" "
                                     "\"$3\" && mv -f \"$1.part\" \"$1\" && exit\n"
                                     "[ \"$(size_of \"$1\")\" = \"$2\" ] && exit\n"
                                     "[ \"$(size_of \"$1.part\")\" -lt \"$2\" ] || rm -f \"$1.part\"\n"
                                     "exit 9";

/* LAYOUT MARKER SIZE, with the index on stdin. */
static const char commit_script[] =
    "cd \"$1\" && printf %s \"$2\" >oci-layout.$$ && mv -f oci-layout.$$ oci-layout &&\n"
    "cat >index.json.$$ && [ \"$(size_of index.json.$$)\" = \"$3\" ] && mv -f index.json.$$ index.json";

struct transfer {
    struct reader reader; /* counts what passes from `source` */
    struct reader *source;
    struct remote *remote;
    struct progress *progress;
    const struct remote_file *file;
    uint64_t offset;
};

static struct ssh_script with_helpers(struct arena *arena, struct ssh_script script)
{
    script.text = arena_printf(arena, "%s%s", helpers, script.text);
    return script;
}

static bool wait_to_retry(const struct remote *remote, unsigned *failures, struct error *err)
{
    if (!http_back_off(&(struct http_request){},
                       &(struct http_response){.transient = err->kind == ERROR_NETWORK}, failures, err))
        return false;
    ui_step(remote->ctx->ui, "Resuming", "after a break on the way to %s", ssh_host(remote->ssh));
    return true;
}

static bool run_once(struct remote *remote, const struct ssh_script *script, const char *input,
                     const char **output, struct error *err)
{
    struct ssh_script whole = with_helpers(remote->ctx->arena, *script);
    scoped_reader struct reader *reader = reader_from_bytes(text_bytes(input ? input : ""));
    return ssh_run(remote->ssh, remote->ctx->arena, &whole, reader, output, err);
}

bool remote_run(struct remote *remote, const struct ssh_script *script, const char *input,
                const char **output, struct error *err)
{
    for (unsigned failures = 0; !run_once(remote, script, input, output, err);)
        if (!wait_to_retry(remote, &failures, err))
            return false;
    return true;
}

bool remote_make_folder(struct remote *remote, const char *folder, const char **absolute, struct error *err)
{
    struct ssh_script script = {"mkdir -p -- \"$1\" && CDPATH= cd -- \"$1\" && printf %s \"$PWD\""};
    strv_add(remote->ctx->arena, &script.arguments, folder);
    return remote_run(remote, &script, nullptr, absolute, err);
}

static bool take_and_count(struct reader *reader, struct error *err)
{
    struct transfer *self = (struct transfer *)reader;
    if (!progress_check(self->progress, err) || !reader_take(self->source, MIB, &reader->window, err))
        return false;
    uint64_t done = atomic_fetch_add(&self->progress->done, reader->window.len) + reader->window.len;
    ui_progress(self->remote->ctx->ui, self->progress->verb, done, self->progress->total);
    return true;
}

static bool send_file(void *argument, struct error *err)
{
    struct transfer *self = argument;
    const struct blob *blob = &self->file->blob;
    scoped_arena struct arena *arena = arena_new();
    scoped_fd int fd = -1;
    if (blob->file && !file_open(blob->file, &fd, err))
        return false;
    if (blob->file && !cache_verify(self->remote->ctx->cache, blob->file, &blob->digest))
        return progress_check(self->progress, err) &&
               error_set(err, ERROR_INTEGRITY, "`%s` is damaged: it does not have its digest", blob->file);
    scoped_reader struct reader *source = blob->file
                                              ? reader_from_file(fd, self->offset, blob->size - self->offset)
                                              : reader_from_bytes(blob->bytes);
    self->source = source;

    struct ssh_script script = with_helpers(arena, (struct ssh_script){receive_script});
    strv_add(arena, &script.arguments, path_join(arena, ".", self->file->path),
             arena_printf(arena, "%ju", (uintmax_t)blob->size), blob->digest.hex,
             arena_printf(arena, "%ju", (uintmax_t)(self->offset / RESUME_BLOCK)));
    struct process_result result;
    if (!ssh_capture(self->remote->ssh, arena, &script, &self->reader, &result, err))
        return false;
    if (result.status == WRONG_CONTENT)
        return error_set(err, ERROR_NETWORK, "%s did not arrive whole", blob->name);
    return result.status == 0 ||
           error_set(err, ERROR_HOST, "on `%s`: %s", ssh_host(self->remote->ssh), result.errors);
}

/* Sets `missing` to the bytes that the far side lacked at the start. */
static bool send_once(struct remote *remote, const struct remote_file *files, size_t count, uint64_t *missing,
                      struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_buf struct buf paths = {};
    for (size_t i = 0; i < count; i++)
        buf_printf(&paths, "%s\n", files[i].path);
    const char *answer;
    if (!run_once(remote, &(struct ssh_script){survey_script}, paths.data, &answer, err))
        return false;
    struct strv sizes = strv_split(arena, answer, "\n");
    if (sizes.len != 2 * count)
        return error_set(err, ERROR_HOST, "`%s` did not say which files it has", ssh_host(remote->ssh));

    struct pool *pool = pool_new(arena, PARALLEL_FILES);
    struct progress progress = {.verb = "Pushing", .watched = pool};
    VEC(struct transfer) transfers = {};
    for (size_t i = 0; i < count; i++) {
        const struct blob *blob = &files[i].blob;
        long long whole = strtoll(sizes.items[2 * i], nullptr, 10),
                  begun = strtoll(sizes.items[2 * i + 1], nullptr, 10);
        uint64_t offset =
            blob->file && begun > 0 ? MIN((uint64_t)begun, blob->size) / RESUME_BLOCK * RESUME_BLOCK : 0;
        if ((uint64_t)whole == blob->size)
            continue;
        vec_push(arena, &transfers,
                 (struct transfer){{take_and_count}, nullptr, remote, &progress, &files[i], offset});
        progress.total += blob->size - offset;
    }
    vec_each(transfer, &transfers)
        pool_submit(pool, transfer->file->blob.size, send_file, transfer);
    bool done = pool_wait(pool, err);
    ui_progress_end(remote->ctx->ui);
    remote->sent += progress.done;
    *missing = progress.total;
    return done;
}

bool remote_send_files(struct remote *remote, const struct remote_file *files, size_t count,
                       struct error *err)
{
    uint64_t least_missing = UINT64_MAX, missing = UINT64_MAX;
    for (unsigned failures = 0; !send_once(remote, files, count, &missing, err);) {
        if (missing < least_missing) /* a bad line that still delivers is worth staying on */
            failures = 0;
        least_missing = MIN(missing, least_missing);
        if (!wait_to_retry(remote, &failures, err))
            return err->kind == ERROR_NETWORK &&
                   error_hint(err, "run this again to go on from where it stopped");
    }
    return true;
}

const char *remote_tag(struct arena *arena, const struct image *image)
{
    return arena_printf(arena, "sha256-%.16s", image->digest.hex);
}

static bool tag_image(struct remote *remote, const struct image *image, const char *layout, struct error *err)
{
    struct arena *arena = remote->ctx->arena;
    struct ssh_script read = {"[ ! -e \"$1\" ] || cat \"$1\""}, commit = {commit_script};
    strv_add(arena, &read.arguments, path_join(arena, layout, "index.json"));
    const char *text, *tag = remote_tag(arena, image);
    json_t *earlier = nullptr, *entry;
    if (!remote_run(remote, &read, nullptr, &text, err) ||
        (*text && !json_parse(arena, text_bytes(text), read.arguments.items[0], &earlier, err)))
        return false;

    json_t *entries = json_pack("[o, o]", image_index_entry(image, "latest"), image_index_entry(image, tag));
    size_t i;
    json_array_foreach(json_object_get(earlier, "manifests"), i, entry) {
        const char *name = json_text(json_object_get(entry, "annotations"), IMAGE_TAG_ANNOTATION);
        if (!text_equal(name, "latest") && !text_equal(name, tag))
            json_array_append(entries, entry);
    }
    json_auto_t *index = image_index(entries);
    strv_add(arena, &commit.arguments, path_join(arena, ".", layout), IMAGE_LAYOUT_MARKER);
    const char *content = json_pretty(arena, index);
    strv_add(arena, &commit.arguments, arena_printf(arena, "%zu", strlen(content)));
    return remote_run(remote, &commit, content, nullptr, err);
}

bool remote_send_image(struct remote *remote, const struct image *image, const char *layout,
                       struct error *err)
{
    struct arena *arena = remote->ctx->arena;
    struct blobs blobs = blobs_of_image(arena, image);
    vec_push(arena, &blobs, blob_of_bytes("the manifest", image->manifest));
    VEC(struct remote_file) files = {};
    vec_each(blob, &blobs)
        vec_push(
            arena, &files,
            (struct remote_file){*blob, arena_printf(arena, "%s/blobs/sha256/%s", layout, blob->digest.hex)});
    return remote_send_files(remote, files.items, files.len, err) && tag_image(remote, image, layout, err);
}
