#include "fetch/reference.h"

#include "base/text.h"

#include <string.h>

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ" LOWER_AND_DIGITS

enum {
    LONGEST_REPOSITORY = 255, /* with the host */
    LONGEST_TAG = 128
};

static bool has_only(const char *text, const char *allowed)
{
    return *text && !text[strspn(text, allowed)];
}

/* Runs of letters and digits, with one separator between each two. */
static bool is_repository(const char *name)
{
    for (size_t word; (word = strspn(name, LOWER_AND_DIGITS));) {
        name += word;
        if (!*name)
            return true;
        name += text_starts_with(name, "__") ? 2 : strchr("./_", *name) ? 1 : strspn(name, "-");
    }
    return false;
}

static void split_host(struct arena *arena, const char *name, struct reference *out)
{
    const char *slash = strchr(name, '/');
    const char *first = slash ? text_lower(arena, arena_copy(arena, name, (size_t)(slash - name))) : "";
    bool has_host = slash && (strpbrk(first, ".:") || text_equal(first, "localhost"));
    out->host = has_host && !text_matches_any(
                                first, (const char *[]){"index.docker.io", "registry-1.docker.io", nullptr})
                    ? first
                    : DOCKER_HUB;
    out->repository = has_host ? slash + 1 : name;
    if (text_equal(out->host, DOCKER_HUB) && !strchr(out->repository, '/'))
        out->repository = arena_printf(arena, "library/%s", out->repository);
}

static bool check(struct arena *arena, const char *text, const struct reference *reference, struct error *err)
{
    if (!has_only(reference->host, LOWER_AND_DIGITS ".-:[]"))
        return error_set(err, ERROR_USAGE, "`%s` does not start with a registry's host name", text);
    if (!is_repository(reference->repository)) {
        error_set(err, ERROR_USAGE, "`%s` is not the name of an image", text);
        return is_repository(text_lower(arena, reference->repository))
                   ? error_hint(err, "registries take only lower case: `%s`",
                                text_lower(arena, reference->repository))
                   : error_hint(err, "write docker://HOST/NAME:TAG, with a-z, 0-9 and . _ - / in NAME");
    }
    if (strlen(reference->host) + 1 + strlen(reference->repository) > LONGEST_REPOSITORY)
        return error_set(err, ERROR_USAGE, "an image's name has at most %d characters", LONGEST_REPOSITORY);
    if (!has_only(reference->tag, LETTERS_AND_DIGITS "_.-") || strchr(".-", *reference->tag) ||
        strlen(reference->tag) > LONGEST_TAG) {
        error_set(err, ERROR_USAGE, "`%s` is not a tag", reference->tag);
        return error_hint(err, "a tag has up to %d letters, digits and _ . - and starts with neither . nor -",
                          LONGEST_TAG);
    }
    return true;
}

bool reference_parse(struct arena *arena, const char *text, struct reference *out, struct error *err)
{
    *out = (struct reference){.tag = "latest"};
    char *name = arena_strdup(arena, text_after(text, REFERENCE_SCHEME) ?: text), *sign = strchr(name, '@');
    if (sign && !sha256_parse(text_after(sign, "@sha256:"), &out->digest)) {
        /* What stands before the sign may be a password, so it is not repeated. */
        error_set(err, ERROR_USAGE, "in an image's name, `@` must be followed by sha256: and 64 hex digits");
        return error_hint(err, "credentials come from `docker login` or `podman login`");
    }
    if (sign)
        *sign = '\0';
    char *colon = strrchr(name, ':');
    if (colon && !strchr(colon, '/')) {
        *colon = '\0';
        out->tag = colon + 1;
    }
    split_host(arena, name, out);
    return check(arena, text, out, err);
}

const char *reference_format(struct arena *arena, const struct reference *reference)
{
    bool is_pinned = *reference->digest.hex;
    return arena_printf(arena, "%s/%s%s%s", reference->host, reference->repository,
                        is_pinned ? "@sha256:" : ":", is_pinned ? reference->digest.hex : reference->tag);
}

const char *reference_source(struct arena *arena, const struct reference *reference)
{
    return arena_printf(arena, REFERENCE_SCHEME "%s/%s", reference->host, reference->repository);
}

const char *reference_name_from(struct arena *arena, const char *name)
{
    char *lower = text_lower(arena, name);
    if (is_repository(lower) && !strchr(lower, '/')) /* what precedes a slash may pass for a host */
        return lower;
    for (char *at = lower; *at; at++)
        if (!strchr(LOWER_AND_DIGITS, *at))
            *at = ' ';
    struct strv words = strv_split(arena, lower, " ");
    return words.len ? strv_join(arena, &words, "-") : "image";
}
