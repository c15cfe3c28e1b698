#include "engine/host.h"

#include "base/context.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "recipe/catalog.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *host_path(struct arena *arena, const char *path)
{
    const char *root = getenv("CUDABOX_DRIVER_ROOT");
    return root && *root ? path_join(arena, file_absolute(arena, root), path + 1) : path;
}

const char *host_program(struct arena *arena, const char *name)
{
    static const char *const folders[] = {"/usr/local/nvidia/bin", "/usr/lib/wsl/lib", "/usr/bin"};
    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        const char *path = path_join(arena, host_path(arena, folders[i]), name);
        if (access(path, X_OK) == 0)
            return path;
    }
    return process_find(arena, name);
}

/* "" for a file that cannot be read. */
static const char *read_text(struct arena *arena, const char *folder, const char *name)
{
    scoped_error struct error ignored = {};
    struct bytes text;
    return file_read(arena, path_join(arena, folder, name), 16 * MIB, &text, &ignored)
               ? (const char *)text.data
               : "";
}

static struct strv list(struct arena *arena, const char *folder)
{
    scoped_error struct error ignored = {};
    struct strv names = {};
    folder_list(arena, folder, &names, &ignored);
    return names;
}

/* The rest of the line after `label`, or null. */
static const char *labelled(struct arena *arena, const char *text, const char *label)
{
    const char *at = strstr(text, label);
    return at ? text_trim(arena, arena_copy(arena, at + strlen(label), strcspn(at + strlen(label), "\n")))
              : nullptr;
}

static const char *first_version(struct arena *arena, const char *text)
{
    struct strv words = strv_split(arena, text, " \t\n");
    vec_each(word, &words)
        if (version_is_valid(*word) && version_fields(*word) > 1)
            return *word;
    return nullptr;
}

static bool is_usable(struct arena *arena, const char *device)
{
    return access(host_path(arena, device), R_OK | W_OK) == 0;
}

/* Null if it is missing or fails. */
static const char *ask_driver(struct arena *arena, const char *question, const char *format)
{
    const char *program = host_program(arena, "nvidia-smi"), *answer;
    scoped_error struct error ignored = {};
    const struct process process = {(const char *[]){program, question, format, nullptr}};
    return program && process_run(arena, &process, &answer, &ignored) ? answer : nullptr;
}

/* The kernel lists every GPU, by bus address, also those that a container or a job was not given. */
static void add_published_gpus(struct arena *arena, struct host *host)
{
    const char *folder = host_path(arena, "/proc/driver/nvidia/gpus");
    struct strv buses = list(arena, folder);
    vec_each(bus, &buses) {
        const char *text = read_text(arena, path_join(arena, folder, *bus), "information");
        const char *minor = labelled(arena, text, "Device Minor:"), *name = labelled(arena, text, "Model:");
        const char *device = minor ? arena_printf(arena, "/dev/nvidia%s", minor) : nullptr;
        if (device && is_usable(arena, device))
            vec_push(arena, &host->gpus,
                     (struct host_gpu){.name = name ? name : "NVIDIA GPU",
                                       .uuid = labelled(arena, text, "GPU UUID:"),
                                       .bus = *bus,
                                       .device = device});
    }
}

/* For sandboxed kernels, which publish no list. */
static void add_device_files(struct arena *arena, struct host *host)
{
    struct strv names = list(arena, host_path(arena, "/dev"));
    vec_each(name, &names) {
        const char *number = text_after(*name, "nvidia"), *device = path_join(arena, "/dev", *name);
        if (number && isdigit((unsigned char)*number) && is_usable(arena, device))
            vec_push(arena, &host->gpus, (struct host_gpu){.name = "NVIDIA GPU", .device = device});
    }
}

struct host host_glance(struct arena *arena)
{
    struct host host = {.arch = HOST_ARCH};
    host.is_wsl = file_exists(host_path(arena, "/dev/dxg")) &&
                  file_exists(host_path(arena, "/usr/lib/wsl/lib/libcuda.so.1"));
    host.driver = first_version(arena, read_text(arena, host_path(arena, "/proc/driver/nvidia"), "version"));
    if (!host.driver)
        return host;
    /* With no display or persistence daemon, the device files appear on the driver's first use. */
    if (!file_exists(host_path(arena, "/dev/nvidiactl")))
        ask_driver(arena, "--list-gpus", nullptr);
    add_published_gpus(arena, &host);
    if (!host.gpus.len)
        add_device_files(arena, &host);
    return host;
}

bool host_has_gpu(const struct host *host)
{
    return host->is_wsl || (host->gpus.len && host->gpus.items[0].device);
}

static struct host_gpu *gpu_for(struct arena *arena, struct host *host, const char *uuid, size_t index)
{
    vec_each(gpu, &host->gpus)
        if (text_equal(gpu->uuid, uuid))
            return gpu;
    if (index >= host->gpus.len)
        vec_push(arena, &host->gpus, (struct host_gpu){});
    return &host->gpus.items[MIN(index, host->gpus.len - 1)];
}

#define QUERY "--query-gpu=uuid,driver_version,memory.total,name"
#define CSV "--format=csv,noheader,nounits"

static void add_drivers_answers(struct arena *arena, struct host *host)
{
    const char *table = ask_driver(arena, QUERY ",compute_cap", CSV);
    if (!table) /* drivers before 510 do not know the last field */
        table = ask_driver(arena, QUERY, CSV);
    struct strv rows = strv_split(arena, table, "\r\n");
    for (size_t i = 0; i < rows.len; i++) {
        struct strv fields = strv_split(arena, rows.items[i], ",");
        if (fields.len < 4)
            continue;
        struct host_gpu *gpu = gpu_for(arena, host, fields.items[0], i);
        gpu->uuid = fields.items[0];
        host->driver = host->driver ? host->driver : first_version(arena, fields.items[1]);
        gpu->memory = strtoull(fields.items[2], nullptr, 10) * MIB;
        gpu->name = text_trim(arena, fields.items[3]);
        gpu->capability = first_version(arena, fields.items[4]);
    }
    const char *versions = table ? ask_driver(arena, "--version", nullptr) : nullptr;
    host->cuda = versions ? first_version(arena, strstr(versions, "CUDA")) : nullptr;
}

/* pci.ids has lines such as "\t2330  GH100 [H100 SXM5 80GB]" below the vendor's. */
static const char *pci_name(struct arena *arena, const char *id)
{
    const char *table = read_text(arena, host_path(arena, "/usr/share"), "misc/pci.ids");
    table = *table ? table : read_text(arena, host_path(arena, "/usr/share"), "hwdata/pci.ids");
    struct strv lines = strv_split(arena, strstr(table, "\n10de "), "\n");
    for (size_t i = 1; i < lines.len && strchr("\t#", *lines.items[i]); i++) {
        const char *name = text_after(lines.items[i] + 1, id);
        struct strv parts = strv_split(arena, name, "[]");
        if (parts.len)
            return arena_printf(arena, "NVIDIA %s", text_trim(arena, parts.items[parts.len > 1]));
    }
    return arena_printf(arena, "NVIDIA device 10de:%s", id);
}

static void add_pci_gpus(struct arena *arena, struct host *host)
{
    const char *devices = host_path(arena, "/sys/bus/pci/devices");
    struct strv buses = list(arena, devices);
    vec_each(bus, &buses) {
        const char *folder = path_join(arena, devices, *bus);
        const char *id = labelled(arena, read_text(arena, folder, "device"), "0x");
        bool is_display = text_starts_with(read_text(arena, folder, "class"), "0x03");
        if (id && is_display && text_starts_with(read_text(arena, folder, "vendor"), "0x10de"))
            vec_push(arena, &host->gpus, (struct host_gpu){.name = pci_name(arena, id), .bus = *bus});
    }
}

struct host host_probe(struct arena *arena)
{
    struct host host = host_glance(arena);
    if (host_has_gpu(&host))
        add_drivers_answers(arena, &host);
    else
        add_pci_gpus(arena, &host);

    const struct catalog *catalog = catalog_load(arena);
    vec_each(gpu, &host.gpus)
        if (!gpu->capability)
            gpu->capability = catalog_capability(catalog, gpu->name);
    const struct toolkit_release *highest =
        host.driver ? catalog_driver_toolkit(catalog, host.driver) : nullptr;
    if (!host.cuda && highest)
        host.cuda = highest->version;
    return host;
}

json_t *host_to_json(const struct host *host)
{
    json_t *gpus = json_array();
    vec_each(gpu, &host->gpus)
        json_array_append_new(gpus,
                              json_pack("{s:s?, s:s?, s:I, s:s?, s:s?, s:s?}", "name", gpu->name,
                                        "capability", gpu->capability, "memory", (json_int_t)gpu->memory,
                                        "uuid", gpu->uuid, "bus", gpu->bus, "device", gpu->device));
    return json_pack("{s:s, s:s?, s:s?, s:b, s:o}", "arch", host->arch, "driver", host->driver, "cuda",
                     host->cuda, "wsl", host->is_wsl, "gpus", gpus);
}

struct host host_from_json(struct arena *arena, const json_t *document)
{
    struct host host = {json_text(document, "arch"), json_text(document, "driver"),
                        json_text(document, "cuda"), json_is_true(json_object_get(document, "wsl"))};
    size_t index;
    const json_t *gpu;
    json_array_foreach(json_object_get(document, "gpus"), index, gpu) {
        vec_push(arena, &host.gpus,
                 (struct host_gpu){json_text(gpu, "name"), json_text(gpu, "capability"),
                                   json_text(gpu, "uuid"), json_text(gpu, "bus"), json_text(gpu, "device"),
                                   (uint64_t)json_number(gpu, "memory")});
    }
    return host;
}
