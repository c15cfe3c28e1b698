#include "engine/cdi.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "engine/host.h"
#include "format/yaml.h"

#include <string.h>

bool cdi_parse(struct arena *arena, struct bytes text, const char *name, json_t **spec, struct error *err)
{
    if (!(text_ends_with(name, ".json") ? json_parse : yaml_parse)(arena, text, name, spec, err))
        return false;
    return text_equal(json_text(*spec, "kind"), CDI_KIND) ||
           error_set(err, ERROR_HOST, "`%s` is no CDI spec for " CDI_KIND, name);
}

const char *cdi_find(struct arena *arena, json_t **spec)
{
    static const char *const folders[] = {"/var/run/cdi", "/etc/cdi"}; /* in order of precedence */
    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        scoped_error struct error ignored = {};
        const char *folder = host_path(arena, folders[i]);
        struct strv names = {};
        folder_list(arena, folder, &names, &ignored);
        vec_each(name, &names) {
            const char *path = path_join(arena, folder, *name);
            struct bytes text;
            if (text_matches_any(*name, (const char *[]){"*.yaml", "*.json", nullptr}) &&
                file_read(arena, path, LIMIT_DOCUMENT_SIZE, &text, &ignored) &&
                cdi_parse(arena, text, path, spec, &ignored))
                return path;
        }
    }
    return nullptr;
}

static bool need_path(const json_t *object, const char *key, const char **out, struct error *err)
{
    *out = json_text(object, key);
    return (*out && **out == '/') || error_set(err, ERROR_HOST, "an entry has no absolute `%s`", key);
}

static bool add_device(struct arena *arena, const json_t *device, struct cdi_edits *out, struct error *err)
{
    struct mount mount = {MOUNT_BIND};
    if (!need_path(device, "path", &mount.target, err) ||
        !need_path(device, json_text(device, "hostPath") ? "hostPath" : "path", &mount.source, err))
        return false;
    vec_push(arena, &out->mounts, mount);
    return true;
}

static bool add_mount(struct arena *arena, const json_t *entry, struct cdi_edits *out, struct error *err)
{
    struct strv options = json_strings(arena, entry, "options");
    struct mount mount = {text_equal(json_text(entry, "type"), "tmpfs") ? MOUNT_MEMORY : MOUNT_BIND,
                          .read_only = strv_contains(&options, "ro")};
    if (!need_path(entry, "containerPath", &mount.target, err) ||
        (mount.kind == MOUNT_BIND && !need_path(entry, "hostPath", &mount.source, err)))
        return false;
    vec_push(arena, &out->mounts, mount);
    return true;
}

static bool add_hook(struct arena *arena, const json_t *entry, struct cdi_edits *out, struct error *err)
{
    const char *moment = json_text(entry, "hookName");
    if (!moment ||
        !text_matches_any(moment, (const char *[]){"createContainer", "createRuntime", "prestart", nullptr}))
        return true;
    struct hook hook = {.argv = json_strings(arena, entry, "args"), .env = json_strings(arena, entry, "env")};
    if (!need_path(entry, "path", &hook.path, err))
        return false;
    vec_push(arena, &out->hooks, hook);
    return true;
}

static bool add_edits(struct arena *arena, const json_t *owner, struct cdi_edits *out, struct error *err)
{
    static const struct {
        const char *key;
        bool (*add)(struct arena *, const json_t *, struct cdi_edits *, struct error *);
    } lists[] = {{"deviceNodes", add_device}, {"mounts", add_mount}, {"hooks", add_hook}};

    const json_t *edits = json_object_get(owner, "containerEdits"), *entry;
    size_t index;
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        json_array_foreach(json_object_get(edits, lists[i].key), index, entry)
            if (!lists[i].add(arena, entry, out, err))
                return error_context(err, "reading the CDI spec's `%s`", lists[i].key);

    struct strv env = json_strings(arena, edits, "env");
    vec_each(variable, &env) {
        size_t len = strcspn(*variable, "=");
        if ((*variable)[len])
            map_put(arena, &out->env, arena_copy(arena, *variable, len), *variable + len + 1);
    }
    return true;
}

static const json_t *find_device(const json_t *spec, const char *name)
{
    size_t index;
    const json_t *device;
    json_array_foreach(json_object_get(spec, "devices"), index, device)
        if (text_equal(json_text(device, "name"), name))
            return device;
    return nullptr;
}

bool cdi_edits(struct arena *arena, const json_t *spec, const struct strv *devices, struct cdi_edits *out,
               struct error *err)
{
    *out = (struct cdi_edits){};
    if (!add_edits(arena, spec, out, err))
        return false;
    vec_each(name, devices) {
        const json_t *device = find_device(spec, *name);
        if (!device)
            return error_set(err, ERROR_HOST, "the CDI spec has no device `%s`", *name);
        if (!add_edits(arena, device, out, err))
            return false;
    }
    return true;
}
