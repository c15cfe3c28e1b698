#include "resolve/apt/release.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "format/control.h"

#include <curl/curl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define RELEASE_SIZE_LIMIT (16 * MIB)
#define KEYRING_VARIABLE "CUDABOX_APT_KEYRING"

enum {
    /* A snapshot is taken some hours after the index that it holds was signed. */
    SNAPSHOT_DELAY_SECONDS = 12 * 3600,
};

/* The distribution's keys, and those of a mirror that signs for itself. */
static bool load_keys(struct arena *arena, const char *distribution, struct buf *keys, struct error *err)
{
    struct bytes own = embedded_file(arena_printf(arena, "keys/%s.gpg", distribution)), added = {};
    const char *path = getenv(KEYRING_VARIABLE);
    if (path && *path && !file_read(arena, path, RELEASE_SIZE_LIMIT, &added, err))
        return error_context(err, "reading " KEYRING_VARIABLE);
    buf_add(keys, own.data, own.len);
    if (added.len)
        buf_add(keys, added.data, added.len);
    return true;
}

/* gpgv passes over text around the message, which a genuine file never has. */
static bool is_one_signed_message(struct bytes file)
{
    const char *text = (const char *)file.data, *last_line = "\n-----END PGP SIGNATURE-----";
    const char *end = strstr(text, last_line);
    return strlen(text) == file.len && text_starts_with(text, "-----BEGIN PGP SIGNED MESSAGE-----\n") &&
           end && !end[strlen(last_line) + strspn(end + strlen(last_line), "\n")];
}

/* gpgv's exit status says nothing, since it fails when any of several signers is unknown. */
static bool is_well_signed(const char *status)
{
    return strstr(status, "\n[GNUPG:] GOODSIG ") && strstr(status, "\n[GNUPG:] VALIDSIG ") &&
           !strstr(status, "\n[GNUPG:] BADSIG ");
}

/* Gives the text that gpgv itself has verified. */
static bool verify(struct context *ctx, struct bytes file, struct bytes keys, struct bytes *text,
                   struct error *err)
{
    if (!is_one_signed_message(file))
        return error_set(err, ERROR_INTEGRITY, "it is not one signed message with nothing around it");

    scoped_arena struct arena *arena = arena_new();
    const char *home;
    if (!cache_scratch(ctx->cache, arena, &home, err))
        return false;
    const char *keyring = path_join(arena, home, "keys.gpg"), *output = path_join(arena, home, "Release");
    struct bytes carried = embedded_file(EMBEDDED_GPGV);
    const char *gpgv = carried.data ? path_join(arena, home, "gpgv") : "gpgv";
    const char *const argv[] = {gpgv, "--homedir",     home,   "--keyring", keyring, "--status-fd",
                                "1",  "--weak-digest", "SHA1", "--output",  output,  nullptr};
    struct process_result result;
    if (!file_write(keyring, keys, 0600, err) || (carried.data && !file_write(gpgv, carried, 0700, err)))
        return false;
    if (!process_capture(arena, &(struct process){.argv = argv}, file, &result, err))
        return err->kind == ERROR_NOT_FOUND &&
               error_hint(err, "install gpgv, which checks Debian's signatures");
    if (!is_well_signed(arena_printf(arena, "\n%s", (const char *)result.output.data))) {
        error_set(err, ERROR_INTEGRITY, "it has no good signature from a trusted key:\n%s", result.errors);
        return error_hint(err,
                          "try another mirror; if yours signs with a key of its own, set " KEYRING_VARIABLE
                          " to a file from `gpg --export`");
    }
    return file_read(ctx->arena, output, RELEASE_SIZE_LIMIT, text, err);
}

static bool check_name(struct arena *arena, const struct apt_suite *suite, struct bytes text,
                       struct error *err)
{
    const char *name = control_get(arena, text, "Suite");
    return text_equal(name, suite->name) || text_equal(control_get(arena, text, "Codename"), suite->name) ||
           error_set(err, ERROR_INTEGRITY, "it is the index of `%s`", name ? name : "no suite");
}

/* An index past its date may be an old one, replayed to hold back security updates. */
static bool check_expiry(struct arena *arena, struct bytes text, struct error *err)
{
    const char *until = control_get(arena, text, "Valid-Until");
    if (!until || curl_getdate(until, nullptr) >= time(nullptr))
        return true;
    error_set(err, ERROR_INTEGRITY, "it expired on %s", until);
    return error_hint(err, "check this machine's clock, or use a mirror that is up to date");
}

static bool read_signed_text(struct context *ctx, const struct apt_suite *suite,
                             const struct index_file *index, struct bytes *text, struct error *err)
{
    scoped_buf struct buf keys = {};
    if (!load_keys(ctx->arena, suite->distribution, &keys, err))
        return false;
    struct sha256 key = sha256_of(text_bytes(arena_printf(ctx->arena, "release %s %s %d", index->version.hex,
                                                          sha256_of(buf_bytes(&keys)).hex, !suite->as_of)));

    bool accepted_before = cache_get(ctx->cache, "apt", &key, text);
    struct bytes file;
    if (!accepted_before && (!file_read(ctx->arena, index->file, RELEASE_SIZE_LIMIT, &file, err) ||
                             !verify(ctx, file, buf_bytes(&keys), text, err)))
        return false;
    bool may_be_old = suite->as_of || (ctx->offline && accepted_before);
    return check_name(ctx->arena, suite, *text, err) &&
           (may_be_old || check_expiry(ctx->arena, *text, err)) &&
           (accepted_before || cache_put(ctx->cache, "apt", &key, *text, err));
}

static bool parse_release(struct arena *arena, const struct apt_suite *suite, struct bytes text,
                          struct apt_release *out, struct error *err)
{
    const char *date = control_get(arena, text, "Date");
    time_t signed_at = date ? curl_getdate(date, nullptr) : -1;
    out->files = control_get(arena, text, "SHA256");
    if (signed_at < 0 || !out->files)
        return error_set(err, ERROR_INTEGRITY, "it has no %s field", out->files ? "valid Date" : "SHA256");
    out->by_hash = text_equal(control_get(arena, text, "Acquire-By-Hash"), "yes");
    out->snapshot =
        suite->as_of ? suite->as_of : apt_snapshot_time(arena, signed_at + SNAPSHOT_DELAY_SECONDS);
    return true;
}

bool apt_release_load(struct context *ctx, struct fetcher *fetcher, const struct apt_suite *suite,
                      struct apt_release *out, struct error *err)
{
    struct arena *arena = ctx->arena;
    *out = (struct apt_release){suite->source, arena_printf(arena, "dists/%s", suite->name)};
    if (suite->as_of) {
        struct snapshot_place place = mirror_snapshot(arena, suite->source, suite->as_of);
        out->source = place.source;
        out->folder = path_join(arena, place.folder, out->folder);
    }
    const char *path = path_join(arena, out->folder, "InRelease");
    struct index_file index;
    struct bytes text;
    return (fetch_index(fetcher, out->source, path, suite->as_of ? UINT_MAX : suite->max_age, &index, err) &&
            read_signed_text(ctx, suite, &index, &text, err) &&
            parse_release(arena, suite, text, out, err)) ||
           error_context(err, "reading `%s` from source `%s`", path, out->source);
}

bool apt_release_find(const struct apt_release *release, const char *path, struct apt_listed_file *out)
{
    scoped_arena struct arena *arena = arena_new();
    const char *ending = arena_printf(arena, " %s", path);
    struct strv lines = strv_split(arena, release->files, "\n");
    vec_each(line, &lines) {
        if (!text_ends_with(*line, ending))
            continue;
        struct strv words = strv_split(arena, *line, " ");
        if (words.len == 3 && sha256_parse(words.items[0], &out->sha256)) {
            out->size = strtoull(words.items[1], nullptr, 10);
            return true;
        }
    }
    return false;
}

const char *apt_snapshot_time(struct arena *arena, time_t time)
{
    struct tm fields = {};
    char text[64];
    gmtime_r(&time, &fields);
    size_t len = strftime(text, sizeof text, "%Y%m%dT%H%M%SZ", &fields);
    return arena_copy(arena, text, len);
}
