#include "audit/process.h"

#include "base/path.h"
#include "base/text.h"

#include <string.h>

/* Libraries that open others by name, which no table in their files shows. */
static const struct {
    const char *opener;
    const char *names[8];
} late_libraries[] = {
    {"libcudnn.so.8",
     {"libcudnn_ops_infer.so.8", "libcudnn_ops_train.so.8", "libcudnn_cnn_infer.so.8",
      "libcudnn_cnn_train.so.8", "libcudnn_adv_infer.so.8", "libcudnn_adv_train.so.8"}},
    {"libcudnn.so.9",
     {"libcudnn_graph.so.9", "libcudnn_ops.so.9", "libcudnn_cnn.so.9", "libcudnn_adv.so.9",
      "libcudnn_heuristic.so.9", "libcudnn_engines_precompiled.so.9",
      "libcudnn_engines_runtime_compiled.so.9"}},
};

static struct loaded *add(struct process_image *process, struct loaded *loaded)
{
    struct arena *arena = process->audit->arena;
    struct loaded *earlier = map_get(&process->names, loaded->object->path);
    if (earlier)
        return earlier;
    vec_push(arena, &process->loaded, loaded);
    map_put(arena, &process->names, loaded->object->path, loaded);
    if (loaded->object->facts.soname && !map_get(&process->names, loaded->object->name))
        map_put(arena, &process->names, loaded->object->name, loaded);
    return loaded;
}

static struct loaded *new_loaded(struct process_image *process, struct object *object, const char *path,
                                 const struct loaded *parent)
{
    struct loaded *loaded = arena_make(process->audit->arena, struct loaded);
    *loaded = (struct loaded){object, path, parent};
    return loaded;
}

static void require(struct process_image *process, const struct loaded *asker, const char *name,
                    bool is_opened)
{
    if (map_get(&process->names, name))
        return;
    if (is_driver_library(name)) {
        process->needs_driver = true;
        return;
    }
    struct loaded *found = search_library(process->audit, asker, name);
    struct object *preloaded = !found && process->preloaded ? map_get(process->preloaded, name) : nullptr;
    if (preloaded)
        found = new_loaded(process, preloaded, preloaded->path, asker);
    if (!found) {
        vec_push(process->audit->arena, &process->missing, (struct missing_library){asker, name});
        return;
    }
    found->is_opened = is_opened;
    map_put(process->audit->arena, &process->names, name, add(process, found));
}

/* NVRTC opens the builtins of its own minor version, which only its file's name tells. */
static const char *nvrtc_builtins(struct arena *arena, const struct object *object)
{
    const char *version = text_after(path_name(object->path), "libnvrtc.so.");
    if (!version || version_fields(version) < 3)
        return nullptr;
    return arena_printf(arena, "libnvrtc-builtins.so.%s", version_truncate(arena, version, 2));
}

static void require_late(struct process_image *process, const struct loaded *opener)
{
    for (size_t i = 0; i < ARRAY_LEN(late_libraries); i++)
        if (text_equal(opener->object->name, late_libraries[i].opener))
            for (const char *const *name = late_libraries[i].names; *name; name++)
                require(process, opener, *name, true);
    const char *builtins = nvrtc_builtins(process->audit->arena, opener->object);
    if (builtins)
        require(process, opener, builtins, true);
}

void process_load(struct process_image *process, struct object *object, const char *path)
{
    size_t next = process->loaded.len, next_late = next;
    struct loaded *root = new_loaded(process, object, path, next ? process->loaded.items[0] : nullptr);
    root->is_opened = next != 0;
    add(process, root);

    /* The loader is there from the start, under its own name. */
    const char *usual = text_equal(process->audit->image->arch, "arm64") ? "/lib/ld-linux-aarch64.so.1"
                                                                         : "/lib64/ld-linux-x86-64.so.2";
    struct object *interpreter = next || !object->facts.needed.len
                                     ? nullptr
                                     : audit_object(process->audit, object->facts.interpreter ?: usual);
    if (interpreter)
        add(process, new_loaded(process, interpreter, interpreter->path, root));

    /* Breadth first, and nothing is opened until all that is needed is there. */
    while (next_late < process->loaded.len) {
        if (next == process->loaded.len) {
            require_late(process, process->loaded.items[next_late++]);
            continue;
        }
        const struct loaded *asker = process->loaded.items[next++];
        vec_each(name, &asker->object->facts.needed)
            require(process, asker, *name, asker->is_opened);
    }
}

bool process_defines(const struct process_image *process, const struct elf_import *import)
{
    static const char *const driver_symbols[] = {"cu[A-Z]*", "cuvid*", "nvml*", "Nv*", nullptr};
    uint32_t hash = elf_symbol_hash(import->name);
    vec_each(loaded, &process->loaded) {
        const struct elf_facts *facts = &(*loaded)->object->facts;
        if (facts->flags & ELF_INCOMPLETE || elf_defines(facts, hash, import->version))
            return true;
    }
    return process->needs_driver && text_matches_any(import->name, driver_symbols);
}
