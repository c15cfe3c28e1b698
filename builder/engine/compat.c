#include "engine/compat.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "engine/rootfs.h"
#include "recipe/catalog.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static struct strv list_in_root(struct arena *arena, const char *root, const char *folder)
{
    scoped_error struct error ignored = {};
    struct strv names = {};
    const char *found = rootfs_find(arena, root, folder);
    if (found)
        folder_list(arena, found, &names, &ignored);
    return names;
}

/* /usr/local/cuda is often a link with an absolute path, so the folders that it may stand for are tried too.
 */
bool compat_find(struct arena *arena, const char *root, struct compat *out)
{
    struct strv toolkits = list_in_root(arena, root, "usr/local");
    vec_each(toolkit, &toolkits) {
        if (!text_starts_with(*toolkit, "cuda"))
            continue;
        const char *folder = arena_printf(arena, "/usr/local/%s/compat", *toolkit);
        struct strv names = list_in_root(arena, root, folder);
        vec_each(name, &names) {
            const char *version = text_after(*name, "libcuda.so.");
            if (version && version_is_valid(version) && version_fields(version) > 1) {
                *out = (struct compat){rootfs_find(arena, root, folder), folder, version};
                return true;
            }
        }
    }
    return false;
}

/* Newer ones list the driver branches that they work over, as JSON in an ELF note near the start of the file.
 * Null for the others. */
static const json_t *listed_branches(struct arena *arena, const struct compat *compat)
{
    enum {
        HEAD = 64 * KIB
    };
    char *head = arena_alloc(arena, HEAD + 1);
    scoped_fd int fd =
        open(arena_printf(arena, "%s/libcuda.so.%s", compat->on_host, compat->version), O_RDONLY | O_CLOEXEC);
    const char *key =
        read(fd, head, HEAD) > 0 ? memmem(head, HEAD, "\"Driver\"", strlen("\"Driver\"")) : nullptr;
    const char *list = key ? strchr(key, '[') : nullptr;
    return list ? json_keep(arena, json_loads(list, JSON_DISABLE_EOF_CHECK, nullptr)) : nullptr;
}

static bool works_over(struct arena *arena, const struct compat *compat, const char *driver)
{
    const json_t *branches = listed_branches(arena, compat), *branch;
    if (!branches)
        return version_field(compat->version, 0) > version_field(driver, 0);
    size_t index;
    json_array_foreach(branches, index, branch)
        if (json_integer_value(branch) == version_field(driver, 0))
            return version_compare(compat->version, driver) > 0;
    return false;
}

bool compat_suits(struct arena *arena, const struct compat *compat, const struct host *host)
{
    if (!works_over(arena, compat, host->driver))
        return false;
    const struct catalog *catalog = catalog_load(arena);
    vec_each(gpu, &host->gpus)
        if (!catalog_is_datacenter(catalog, gpu->name))
            return false;
    return true;
}
