#include "format/nvidia_archive.h"

#include "base/path.h"
#include "base/text.h"
#include "format/runfile.h"

#include <string.h>

enum container {
    CONTAINER_ARCHIVE, /* FOLDER/…, where the folder is named after the component */
    CONTAINER_RUNFILE, /* builds/COMPONENT/…; before 10.1, run_files/cuda-linux*.run */
    CONTAINER_NESTED,  /* that inner runfile, which holds the toolkit as it is installed */
};

struct reading {
    enum container container;
    member_visitor *visit;
    void *state;
};

#define matches(text, ...) text_matches_any(text, (const char *const[]){__VA_ARGS__, nullptr})

static const char *below_first(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Headers and libraries stand in several places, and under two names. */
static const char *flatten(struct arena *arena, const char *path)
{
    if (matches(path, "targets/x86_64-linux/*", "targets/sbsa-linux/*", "extras/CUPTI/*"))
        path = below_first(below_first(path));
    return text_starts_with(path, "lib64/") ? path_join(arena, "lib", below_first(path)) : path;
}

/* `path` starts with the component's folder. */
static const char *leave_component(struct arena *arena, const char *path)
{
    const char *rest = below_first(path);
    const char *tool = matches(path, "nsight_compute*/*")   ? "nsight-compute"
                       : matches(path, "nsight_systems*/*") ? "nsight-systems"
                                                            : nullptr;
    if (!tool || text_starts_with(rest, tool) || text_equal(rest, "LICENSE"))
        return flatten(arena, rest);
    return path_join(arena, tool, rest);
}

/* Null for what is no part of the toolkit. */
static const char *toolkit_path(struct arena *arena, enum container container, const char *path)
{
    if (container == CONTAINER_NESTED) /* its lib/ has the 32-bit libraries */
        return text_starts_with(path, "lib/") ? nullptr : flatten(arena, path);
    if (container == CONTAINER_RUNFILE) {
        if (matches(path, "builds/cuda[-_]samples/*", "builds/integration/*", "builds/nvidia_fs/*"))
            return nullptr;
        return text_starts_with(path, "builds/") ? leave_component(arena, below_first(path))
               : text_equal(path, "EULA.txt")    ? path
                                                 : nullptr;
    }
    if (text_starts_with(path, "usr/local/"))
        path += strlen("usr/local/");
    bool has_no_folder = matches(path, "bin/*", "include/*", "lib/*", "lib64/*", "nvvm/*", "targets/*",
                                 "extras/*", "share/*", "compute-sanitizer/*", "nsight-*/*");
    return has_no_folder ? flatten(arena, path) : leave_component(arena, path);
}

static bool read_runfile(struct reader *file, struct reading reading, struct error *err);

static bool visit_placed(void *state, const struct tar_entry *entry, struct reader *data, struct error *err)
{
    const struct reading *reading = state;
    if (reading->container == CONTAINER_RUNFILE && data && matches(entry->path, "run_files/cuda-linux*.run"))
        return read_runfile(data, (struct reading){CONTAINER_NESTED, reading->visit, reading->state}, err);

    scoped_arena struct arena *arena = arena_new();
    struct tar_entry placed = *entry;
    placed.path = toolkit_path(arena, reading->container, entry->path);
    if (entry->type == TAR_HARDLINK)
        placed.link = toolkit_path(arena, reading->container, entry->link) ?: entry->link;
    return !placed.path || reading->visit(reading->state, &placed, data, err);
}

static bool read_runfile(struct reader *file, struct reading reading, struct error *err)
{
    uint64_t size;
    if (!runfile_skip_script(file, &size, err))
        return false;
    scoped_reader struct reader *payload = reader_section(file, size);
    return members_read(payload, visit_placed, &reading, err);
}

bool nvidia_archive_read(struct reader *file, member_visitor *visit, void *state, struct error *err)
{
    bool is_runfile;
    if (!runfile_detect(file, &is_runfile, err))
        return false;
    return is_runfile
               ? read_runfile(file, (struct reading){CONTAINER_RUNFILE, visit, state}, err)
               : members_read(file, visit_placed, &(struct reading){CONTAINER_ARCHIVE, visit, state}, err);
}

/* Shorter names are sonames, which cuDNN's archives hold as copies: libcudart.so.11.0 serves all of 11.x. */
const char *nvidia_library_version(const struct tar_entry *entry, const char *library)
{
    const char *version =
        text_after(text_after(text_after(entry->path, "lib/") ?: "", library) ?: "", ".so.");
    return version && matches(version, "?*.?*.?*") && !version[strspn(version, "0123456789.")] ? version
                                                                                               : nullptr;
}
