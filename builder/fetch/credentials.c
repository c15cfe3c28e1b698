#include "fetch/credentials.h"

#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DOCKER_HUB_SERVER "https://index.docker.io/v1/"

static const char *encode_basic(struct arena *arena, const char *user, const char *password)
{
    struct bytes pair = text_bytes(arena_printf(arena, "%s:%s", user, password));
    char *encoded = arena_alloc(arena, (pair.len + 2) / 3 * 4 + 1);
    EVP_EncodeBlock((unsigned char *)encoded, pair.data, (int)pair.len);
    return encoded;
}

static bool ask_helper(struct arena *arena, const char *name, const char *host, struct credentials *out,
                       struct error *err)
{
    const char *program = arena_printf(arena, "docker-credential-%s", name);
    const char *server = text_equal(host, DOCKER_HUB) ? DOCKER_HUB_SERVER : host;
    struct process_result result;
    if (!process_capture(arena, &(struct process){(const char *[]){program, "get", nullptr}},
                         text_bytes(server), &result, err)) {
        err->kind = err->kind == ERROR_NOT_FOUND ? ERROR_HOST : err->kind;
        return false;
    }
    const char *output = text_trim(arena, (const char *)result.output.data);
    if (result.status != 0)
        return strstr(output, "credentials not found") || strstr(result.errors, "credentials not found") ||
               error_set(err, ERROR_HOST, "`%s` failed: %s", program,
                         *result.errors ? result.errors : output);
    const json_t *answer =
        json_keep(arena, json_loads(output, 0, nullptr)); /* a parser's message would quote it */
    const char *user = json_text(answer, "Username"), *secret = json_text(answer, "Secret");
    if (!user || !secret)
        return error_set(err, ERROR_HOST, "`%s` gave no Username and Secret", program);
    out->origin = program;
    if (text_equal(user, "<token>"))
        out->identity_token = secret;
    else if (*secret)
        out->basic = encode_basic(arena, user, secret);
    return true;
}

/* Docker's keys may be URLs, whose path means nothing; podman's may name a namespace. */
static const char *scope_of_key(struct arena *arena, const char *key)
{
    const char *url = strstr(key, "://");
    const char *scope = url ? arena_copy(arena, url + 3, strcspn(url + 3, "/")) : key;
    return text_matches_any(scope, (const char *[]){"index.docker.io", "registry-1.docker.io", nullptr})
               ? DOCKER_HUB
               : scope;
}

static const json_t *longest_match(struct arena *arena, json_t *table, const struct reference *reference)
{
    const char *name = path_join(arena, reference->host, reference->repository), *key;
    const json_t *best = nullptr;
    json_t *value;
    size_t best_len = 0;
    json_object_foreach(table, key, value) {
        const char *scope = scope_of_key(arena, key);
        if (strlen(scope) > best_len && path_is_within(name, scope)) {
            best = value;
            best_len = strlen(scope);
        }
    }
    return best;
}

static const char *header_value(const json_t *entry, const char *key)
{
    const char *text = json_text(entry, key);
    return text && *text && !text_has_control(text) ? text : nullptr;
}

static bool read_file(struct arena *arena, const char *path, const struct reference *reference,
                      struct credentials *out, struct error *err)
{
    json_error_t syntax;
    const json_t *config = json_keep(arena, json_load_file(path, 0, &syntax));
    if (!config)
        return syntax.position == 0 || /* missing, someone else's or empty */
               error_set(err, ERROR_HOST, "%s:%d: this is not JSON", path, syntax.line);
    const char *helper =
        json_string_value(longest_match(arena, json_object_get(config, "credHelpers"), reference));
    helper = helper ? helper : json_text(config, "credsStore");
    if (helper && *helper && !ask_helper(arena, helper, reference->host, out, err))
        return error_context(err, "using the credential helper that `%s` names", path);
    if (out->basic || out->identity_token)
        return true;

    const json_t *entry = longest_match(arena, json_object_get(config, "auths"), reference);
    *out = (struct credentials){header_value(entry, "auth"), header_value(entry, "identitytoken"), path};
    if (!out->basic && json_text(entry, "username") && json_text(entry, "password"))
        out->basic = encode_basic(arena, json_text(entry, "username"), json_text(entry, "password"));
    return true;
}

static const char *below_variable(struct arena *arena, const char *variable, const char *name)
{
    const char *folder = getenv(variable);
    return folder && *folder ? path_join(arena, folder, name) : nullptr;
}

bool credentials_find(struct arena *arena, const struct reference *reference, struct credentials *out,
                      struct error *err)
{
    const char *const files[] = {
        getenv("REGISTRY_AUTH_FILE"),
        below_variable(arena, "XDG_RUNTIME_DIR", "containers/auth.json")
            ?: arena_printf(arena, "/run/containers/%u/auth.json", getuid()),
        file_in_home(arena, HOME_CONFIG, "containers/auth.json"),
        below_variable(arena, "DOCKER_CONFIG", "config.json")
            ?: below_variable(arena, "HOME", ".docker/config.json"),
    };
    *out = (struct credentials){};
    for (size_t i = 0; i < ARRAY_LEN(files) && !out->basic && !out->identity_token; i++)
        if (files[i] && !read_file(arena, files[i], reference, out, err))
            return false;
    return true;
}
