#include "library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STATIC_AUDIT_HINT                                                                                    \
    "`cudabox check --static` on this image shows what the library needs and which GPUs it has code for"

/* What follows ".so." in a soname, newest first, with room for releases to come. */
static const char *const soname_versions[] = {
    "20",   "19",   "18",   "17", "16",  "15",  "14",  "13", "12", "11.2", "11.1", "11.0", "11",
    "10.2", "10.1", "10.0", "10", "9.2", "9.1", "9.0", "9",  "8",  "7",    "3",    "2",    "1",
};

/* The index of the version that LD_LIBRARY_PATH offers first; 0, the newest, if it offers none. */
static size_t version_on_path(const char *stem)
{
    for (const char *folder = getenv("LD_LIBRARY_PATH"); folder && *folder; folder += strspn(folder, ":;")) {
        int length = (int)strcspn(folder, ":;");
        for (size_t i = 0; i < COUNT_OF(soname_versions); i++) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%.*s/%s.so.%s", length, folder, stem, soname_versions[i]);
            if (access(path, F_OK) == 0)
                return i;
        }
        folder += length;
    }
    return 0;
}

/* The loader's message begins with the file that it could not find: this one, or one that this one needs. */
static bool means_absent(const char *message, const char *soname)
{
    size_t length = strlen(soname);
    return strncmp(message, soname, length) == 0 && message[length] == ':' && strstr(message, "No such file");
}

static bool load(struct trial *trial, const char *stem, void **handle)
{
    for (size_t i = version_on_path(stem); i < COUNT_OF(soname_versions); i++) {
        char soname[64];
        snprintf(soname, sizeof soname, "%s.so.%s", stem, soname_versions[i]);
        *handle = dlopen(soname, RTLD_LAZY);
        if (*handle)
            return true;

        const char *message = dlerror();
        if (!means_absent(message, soname)) {
            trial_fail(trial, "%s does not load: %s", soname, message);
            return trial_hint(trial, STATIC_AUDIT_HINT);
        }
    }
    return trial_skip(trial, "no %s on the loader's path", stem);
}

/* Fills the pointers that follow `library` in its owner, one for each name. */
static void bind_functions(struct library *library, const char *names)
{
    char *pointer = (char *)(library + 1);
    char name[64];
    for (int used = 0; sscanf(names, "%63s%n", name, &used) == 1; names += used) {
        void *function = dlsym(library->handle, name);
        memcpy(pointer, &function, sizeof function);
        pointer += sizeof function;
    }
}

static void read_version(struct library *library, const char *function)
{
    int (*get_property)(int, int *) = dlsym(library->handle, function);
    int parts[3] = {};
    for (int i = 0; i < 3; i++)
        if (!get_property || get_property(i, &parts[i]) != 0)
            return;
    snprintf(library->version, sizeof library->version, "%d.%d.%d", parts[0], parts[1], parts[2]);
}

static bool refused(const struct library *library, const char *function, int status)
{
    if (library->status_name)
        trial_fail(library->trial, "%s returned %d (%s)", function, status, library->status_name(status));
    else
        trial_fail(library->trial, "%s returned %d", function, status);
    return trial_hint(library->trial, STATIC_AUDIT_HINT);
}

bool library_open(struct trial *trial, const struct library_spec *spec, struct library *library)
{
    *library = (struct library){.trial = trial, .refused = refused};
    if (!load(trial, spec->stem, &library->handle))
        return false;

    struct link_map *map = nullptr;
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): it cannot see that trial_skip is false
    if (dlinfo(library->handle, RTLD_DI_LINKMAP, &map) != 0)
        return trial_fail(trial, "cannot tell where %s is: %s", spec->stem, dlerror());
    library->path = map->l_name;
    trial_loaded(trial, library->path);

    bind_functions(library, spec->functions);
    if (spec->status_name)
        library->status_name = dlsym(library->handle, spec->status_name);
    if (spec->get_property)
        read_version(library, spec->get_property);
    return true;
}

bool library_status(const struct library *library, const char *function, int status)
{
    return status == 0 || library->refused(library, function, status);
}

bool library_lacks(const struct library *library, const char *function)
{
    trial_fail(library->trial, "%s has no function %s", library->path, function);
    return trial_hint(library->trial, "the file is damaged, or of a release that this suite does not know");
}
