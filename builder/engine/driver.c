#include "engine/driver.h"

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "engine/compat.h"
#include "engine/rootfs.h"

#include <stdlib.h>
#include <string.h>

/* Where NVIDIA's images, and cudabox's, expect a driver. */
#define LIBRARIES "/usr/local/nvidia/lib64"
#define PROGRAMS "/usr/local/nvidia/bin"
#define WSL "/usr/lib/wsl"

static const char *const library_folders[] = {
    LIBRARIES,
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/x86_64-linux-gnu/nvidia/current",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu/nvidia/current",
    "/usr/lib64",
    "/usr/lib64/nvidia",
    "/usr/lib",
    "/run/opengl-driver/lib",
    "/cm/local/apps/cuda/libs/current/lib64",
    nullptr,
};
static const char *const library_names[] = {"libcuda*.so*", "libnv*.so*", "lib*_nvidia.so*", nullptr};
/* Parts of the driver whose names do not end with its version. */
static const char *const unversioned_names[] = {"libnvidia-nvvm70.so*", "libnvidia-api.so*", nullptr};
/* Those that programs and libcuda open by name, which must be there even where nobody ran ldconfig. */
static const char *const sonames[] = {
    "libcuda.so.1",    "libnvidia-ml.so.1",     "libcudadebugger.so.1",  "libnvidia-nvvm.so.4",
    "libnvcuvid.so.1", "libnvidia-encode.so.1", "libnvidia-opencl.so.1", "libnvidia-ptxjitcompiler.so.1",
    "libcuda.so"};
static const char *const programs[] = {"nvidia-smi", "nvidia-debugdump", "nvidia-cuda-mps-control",
                                       "nvidia-cuda-mps-server"};
static const char *const shared_devices[] = {"/dev/nvidiactl",
                                             "/dev/nvidia-uvm",
                                             "/dev/nvidia-uvm-tools",
                                             "/dev/nvidia-modeset",
                                             "/dev/nvidia-caps",
                                             "/dev/nvidia-caps-imex-channels",
                                             "/dev/dxg",
                                             "/run/nvidia-persistenced/socket",
                                             "/run/nvidia-fabricmanager/socket"};

/* Only files of the loaded driver's version count, which leaves out stubs, compat and other installations. */
static void scan_folder(struct arena *arena, const char *folder, const char *suffix, struct map *libraries)
{
    scoped_error struct error ignored = {};
    struct strv names = {};
    folder_list(arena, folder, &names, &ignored);
    vec_each(name, &names) {
        if (!text_matches_any(*name, library_names) || map_get(libraries, *name))
            continue;
        const char *file = file_real_path(arena, path_join(arena, folder, *name));
        if (file && (text_ends_with(file, suffix) || text_matches_any(*name, unversioned_names)))
            map_put(arena, libraries, *name, file);
    }
}

/* Lets each soname stand for the library of that version, if there is one. */
static void name_libraries(struct arena *arena, const char *version, struct map *libraries)
{
    for (size_t i = 0; i < ARRAY_LEN(sonames); i++) {
        int stem = (int)strcspn(sonames[i], ".");
        const char *file = map_get(libraries, arena_printf(arena, "%.*s.so.%s", stem, sonames[i], version));
        if (file)
            map_put(arena, libraries, sonames[i], file);
    }
}

bool driver_libraries(struct arena *arena, const struct host *host, struct map *out, struct error *err)
{
    struct strv folders = {};
    for (const char *const *folder = library_folders; *folder; folder++)
        vec_push(arena, &folders, host_path(arena, *folder));
    strv_add_array(arena, &folders, strv_split(arena, getenv("LD_LIBRARY_PATH"), ":").items);

    *out = (struct map){};
    vec_each(folder, &folders)
        scan_folder(arena, *folder, arena_printf(arena, ".so.%s", host->driver), out);
    name_libraries(arena, host->driver, out);
    if (map_get(out, "libcuda.so.1"))
        return true;
    error_set(err, ERROR_HOST, "driver %s is loaded, but its library libcuda.so.%s is not installed",
              host->driver, host->driver);
    return error_hint(
        err, "if the driver was just upgraded, reboot; if the library is in an unusual folder, add that "
             "to LD_LIBRARY_PATH; `--gpus none` runs without it");
}

static void add_mount(struct arena *arena, struct sandbox *sandbox, enum mount_kind kind, const char *source,
                      const char *target)
{
    vec_push(arena, &sandbox->mounts, (struct mount){kind, source, target, .read_only = true});
}

static void lend_device(struct arena *arena, struct sandbox *sandbox, const char *device)
{
    if (file_exists(host_path(arena, device)))
        vec_push(arena, &sandbox->mounts, (struct mount){MOUNT_BIND, host_path(arena, device), device});
}

/* CUDA would have a set-user-ID helper load this module, which it cannot do from inside. */
static void load_memory_module(struct arena *arena)
{
    if (file_exists(host_path(arena, "/dev/nvidia-uvm")))
        return;
    scoped_error struct error left_to_the_suite = {};
    const char *helper = host_program(arena, "nvidia-modprobe");
    if (helper)
        process_run(arena, &(struct process){(const char *[]){helper, "-u", "-c=0", nullptr}}, nullptr,
                    &left_to_the_suite);
}

static void lend_devices(struct arena *arena, const struct launch *launch, struct sandbox *sandbox)
{
    load_memory_module(arena);
    for (size_t i = 0; i < ARRAY_LEN(shared_devices); i++)
        lend_device(arena, sandbox, shared_devices[i]);
    for (size_t i = 0; i < launch->host.gpus.len; i++) {
        const struct host_gpu *gpu = &launch->host.gpus.items[i];
        if (!launch->gpus.len || strv_contains(&launch->gpus, arena_printf(arena, "%zu", i)) ||
            (gpu->uuid && strv_contains(&launch->gpus, gpu->uuid)))
            lend_device(arena, sandbox, gpu->device);
    }
}

/* Each of these gives the libraries' names, with where they are in the sandbox. */

static bool lend_linux_libraries(struct arena *arena, const struct host *host, struct sandbox *sandbox,
                                 struct map *places, struct error *err)
{
    struct map libraries, mounted = {};
    if (!driver_libraries(arena, host, &libraries, err))
        return false;
    map_each(library, &libraries) {
        const char *name = path_name(library->value), *place = path_join(arena, LIBRARIES, name);
        if (!map_get(&mounted, name))
            add_mount(arena, sandbox, MOUNT_BIND, library->value, place);
        map_put(arena, &mounted, name, place);
        map_put(arena, places, library->key, place);
    }
    return true;
}

/* WSL's libraries load the real ones from Windows' driver store beside them, by its path. */
static bool lend_wsl_libraries(struct arena *arena, struct sandbox *sandbox, struct map *places,
                               struct error *err)
{
    struct strv names;
    if (!folder_list(arena, host_path(arena, WSL "/lib"), &names, err))
        return false;
    add_mount(arena, sandbox, MOUNT_BIND, host_path(arena, WSL), WSL);
    vec_each(name, &names)
        if (strstr(*name, ".so"))
            map_put(arena, places, *name, path_join(arena, WSL "/lib", *name));
    return true;
}

static bool prefer_compat(struct arena *arena, const struct host *host, const char *root, struct map *places,
                          struct error *err)
{
    struct compat compat;
    if (!compat_find(arena, root, &compat) || !compat_suits(arena, &compat, host))
        return true;
    struct strv names;
    if (!folder_list(arena, compat.on_host, &names, err))
        return false;
    vec_each(name, &names)
        if (text_matches_any(*name, library_names))
            map_put(arena, places, *name, path_join(arena, compat.in_image, *name));
    name_libraries(arena, compat.version, places);
    return true;
}

/* A folder that the image's loader searches whatever becomes of LD_LIBRARY_PATH. */
static const char *system_folder(struct arena *arena, const char *root)
{
    static const char *const folders[] = {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu",
                                          "/usr/lib64"};
    for (size_t i = 0; i < ARRAY_LEN(folders); i++)
        if (rootfs_find(arena, root, folders[i]))
            return folders[i];
    return "/usr/lib";
}

static void link_libraries(struct arena *arena, const struct map *places, struct sandbox *sandbox)
{
    const char *system = system_folder(arena, sandbox->root);
    map_each(place, places) {
        const char *link = path_join(arena, LIBRARIES, place->key);
        if (!text_equal(link, place->value))
            add_mount(arena, sandbox, MOUNT_SYMLINK, place->value, link);
        add_mount(arena, sandbox, MOUNT_SYMLINK, link, path_join(arena, system, place->key));
    }
}

static void add_to_search_path(struct arena *arena, struct map *env, const char *name, const char *folder)
{
    struct strv folders = strv_split(arena, map_get(env, name), ":");
    strv_add_unique(arena, &folders, folder);
    map_put(arena, env, name, strv_join(arena, &folders, ":"));
}

bool driver_lend(struct arena *arena, const struct launch *launch, struct sandbox *sandbox, struct map *env,
                 struct error *err)
{
    const struct host *host = &launch->host;
    struct map places = {};
    lend_devices(arena, launch, sandbox);
    if (host->is_wsl ? !lend_wsl_libraries(arena, sandbox, &places, err)
                     : !lend_linux_libraries(arena, host, sandbox, &places, err) ||
                           !prefer_compat(arena, host, sandbox->root, &places, err))
        return false;
    link_libraries(arena, &places, sandbox);

    for (size_t i = 0; i < ARRAY_LEN(programs); i++) {
        const char *program = host_program(arena, programs[i]);
        if (program)
            add_mount(arena, sandbox, MOUNT_BIND, program, path_join(arena, PROGRAMS, programs[i]));
    }
    add_to_search_path(arena, env, "LD_LIBRARY_PATH", LIBRARIES);
    add_to_search_path(arena, env, "PATH", PROGRAMS);
    return true;
}
