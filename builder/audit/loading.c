/* Follows the loader from every ELF file. A fault is an error in the process of a file that the image is for,
 * and a note in any other. */
#include "audit/process.h"

#include "base/path.h"
#include "base/text.h"

#include <string.h>

#define STRICT_STACK_GLIBC "GLIBC_2.41"

struct run {
    const struct audit *audit;
    struct check *check;
    struct map in_site_packages; /* name → object */
    struct map anywhere;         /* the same for the whole image */
    struct map hosted_symbols;   /* that some file of the image is known to define */
};

/* One process, and the file that it was started for. */
struct trial {
    struct run *run;
    struct process_image process;
    const struct object *root;
    enum severity severity;
    bool has_unknown_host; /* `root` is a plug-in, and what opens it may define more */
};

static void report(struct trial *trial, const struct object *object, struct finding finding)
{
    struct arena *arena = trial->run->audit->arena;
    finding.severity =
        MAX(trial->severity, object_is_main_module(trial->root) ? SEVERITY_ADVICE : SEVERITY_NOTE);
    finding.file = object->path;
    finding.message = arena_printf(arena, "%s %s", object->path, finding.message);
    if (object != trial->root)
        finding.message = arena_printf(arena, "%s, so %s cannot load", finding.message, trial->root->path);
    vec_push(arena, &trial->run->check->findings, finding);
}

static const char *library_hint(const struct run *run, const char *name)
{
    static const char *const components[][2] = {
        {"libcublas", "cublas"}, {"libcufft", "cufft"},       {"libcurand", "curand"},
        {"libnpp", "npp"},       {"libcusolver", "cusolver"}, {"libcusparse.", "cusparse"},
        {"libnvjpeg", "nvjpeg"}, {"libnvrtc", "nvrtc"},       {"libnccl", "nccl"},
        {"libcupti", "cupti"},   {"libibverbs", "rdma"},      {"librdmacm", "rdma"},
        {"libmlx5", "rdma"},
    };
    struct arena *arena = run->audit->arena;
    const struct object *elsewhere = map_get(&run->anywhere, name);
    if (elsewhere)
        return arena_printf(
            arena,
            "it is in %s: give the file a run path to that folder, or add it to LD_LIBRARY_PATH in `env`",
            path_parent(arena, elsewhere->path));
    if (text_equal(name, "libGL.so.1"))
        return "add \"libgl1\" to `apt`, or use the package's headless build";
    if (text_starts_with(name, "libcudart."))
        return "set `toolkit` to the major version that the file was built with";
    if (text_starts_with(name, "libcudnn"))
        return "set `cudnn` to that major version, and bring all of its libraries";
    for (size_t i = 0; i < ARRAY_LEN(components); i++)
        if (text_starts_with(name, components[i][0]))
            return arena_printf(arena,
                                "add \"%s\" to `components`, with the `toolkit` that the file was built for",
                                components[i][1]);
    return "add the package that has it to `conda` or `apt`";
}

static void report_missing_libraries(struct trial *trial)
{
    vec_each(missing, &trial->process.missing)
        if (trial->severity == SEVERITY_ERROR || !missing->asker->object->is_reached)
            report(trial, missing->asker->object,
                   (struct finding){.kind = "missing-library",
                                    .subject = missing->name,
                                    .message = arena_printf(trial->run->audit->arena,
                                                            "needs %s, which the loader does not find",
                                                            missing->name),
                                    .hint = library_hint(trial->run, missing->name)});
}

static bool check_versions(struct trial *trial, const struct object *object)
{
    struct arena *arena = trial->run->audit->arena;
    vec_each(need, &object->facts.version_needs) {
        const struct loaded *library = map_get(&trial->process.names, need->library);
        const struct strv *versions = library ? &library->object->facts.versions : nullptr;
        if (!versions || !versions->len || strv_contains(versions, need->version))
            continue;
        report(trial, object,
               (struct finding){
                   .kind = "missing-version",
                   .subject = need->version,
                   .message = arena_printf(arena, "needs version %s, which %s lacks", need->version,
                                           library->object->path),
                   .hint = text_starts_with(need->version, "GLIBC_")
                               ? "choose a `base` with a newer glibc, or build the file on an older system"
                               : arena_printf(arena, "add a newer %s, or build the file against this one",
                                              need->library)});
        return false;
    }
    return true;
}

static bool some_host_defines(struct run *run, const struct elf_import *import)
{
    if (map_get(&run->hosted_symbols, import->name))
        return true;
    uint32_t hash = elf_symbol_hash(import->name);
    vec_each(object, &run->audit->objects)
        if (elf_defines(&(*object)->facts, hash, nullptr)) {
            map_put(run->audit->arena, &run->hosted_symbols, import->name, *object);
            return true;
        }
    return false;
}

static bool is_bound(struct trial *trial, const struct elf_import *import)
{
    static const char *const host_symbols[] = {"Py*", "_Py*", "ps_*" /* a debugger's */, nullptr};
    if (process_defines(&trial->process, import))
        return true;
    return trial->has_unknown_host && !import->version &&
           (text_matches_any(import->name, host_symbols) || some_host_defines(trial->run, import));
}

/* Names the copy that loads, if another copy would have served. */
static const char *symbol_hint(const struct trial *trial, const struct object *object,
                               const struct elf_import *import)
{
    const struct audit *audit = trial->run->audit;
    uint32_t hash = elf_symbol_hash(import->name);
    vec_each(other, &audit->objects) {
        const struct loaded *winner = map_get(&trial->process.names, (*other)->name);
        if (winner && (*other)->role != ROLE_INERT && elf_defines(&(*other)->facts, hash, import->version))
            return arena_printf(audit->arena,
                                "%s has it, but %s loads instead: take its folder out of LD_LIBRARY_PATH, or "
                                "use the same version in both places",
                                (*other)->path, winner->path);
    }
    if (object->role == ROLE_EXTENSION)
        return "it was compiled against another release of torch: pin the two to releases that go together";
    return "a library that it uses is not the release that it was built with: pin that package, or set "
           "`as_of` to a date when this worked";
}

static void check_symbols(struct trial *trial, const struct object *object)
{
    struct arena *arena = trial->run->audit->arena;
    const struct elf_import *first = nullptr;
    struct strv names = {};
    vec_each(import, &object->facts.imports) {
        if (is_bound(trial, import))
            continue;
        first = first ?: import;
        if (names.len == 3) {
            strv_add(arena, &names, "and more");
            break;
        }
        strv_add(arena, &names, import->name);
    }
    if (first)
        report(trial, object,
               (struct finding){.kind = "missing-symbol",
                                .subject = object->name,
                                .message = arena_printf(arena, "needs %s, which no loaded library defines",
                                                        strv_join(arena, &names, ", ")),
                                .hint = symbol_hint(trial, object, first)});
}

static bool refuses_executable_stack(const struct trial *trial)
{
    const struct loaded *libc = map_get(&trial->process.names, "libc.so.6");
    const char *tunables = map_get(&trial->run->audit->image->env, "GLIBC_TUNABLES");
    return libc && strv_contains(&libc->object->facts.versions, STRICT_STACK_GLIBC) &&
           !(trial->process.loaded.items[0]->object->facts.flags & ELF_EXECUTABLE_STACK) &&
           !(tunables && strstr(tunables, "glibc.rtld.execstack=2"));
}

static void check_refusals(struct trial *trial, const struct loaded *loaded)
{
    const struct object *object = loaded->object;
    struct finding finding = {.kind = "refused", .subject = object->name};
    const char *interpreter = loaded->parent ? nullptr : object->facts.interpreter;
    if (object->facts.flags & ELF_MISALIGNED) {
        finding.message = "has a segment that is not aligned, which the loader refuses";
        finding.hint = "the file was damaged, usually by strip after patchelf: use the original";
    } else if (interpreter && !audit_object(trial->run->audit, interpreter)) {
        finding.message = arena_printf(trial->run->audit->arena,
                                       "needs the loader %s, which is not in the image", interpreter);
        finding.hint = "build the file for glibc, on a system like the image's `base`";
    } else if (loaded->is_opened && object->facts.flags & ELF_EXECUTABLE_STACK &&
               refuses_executable_stack(trial)) {
        finding.message = "asks for an executable stack, which glibc 2.41 and later refuse";
        finding.hint =
            "choose a `base` with an older glibc, or set GLIBC_TUNABLES=glibc.rtld.execstack=2 in `env`";
    }
    if (finding.message)
        report(trial, object, finding);
}

static void open_if_present(struct trial *trial, const char *folder, const char *name)
{
    const char *path = path_join(trial->run->audit->arena, folder, name);
    struct object *object = audit_object(trial->run->audit, path);
    if (object)
        process_load(&trial->process, object, path);
}

/* Python opens its modules. torch first opens the libraries that it shares with others, and a package that is
 * compiled against torch imports it first. */
static void start_python(struct trial *trial, const struct object *module)
{
    const struct audit *audit = trial->run->audit;
    struct object *python = audit_python(audit, module->site_packages);
    if (!python)
        return;
    process_load(&trial->process, python, python->path);
    trial->has_unknown_host &= module->role != ROLE_FRAMEWORK;

    const char *torch = path_join(audit->arena, module->site_packages, "torch");
    bool is_in_torch = path_is_within(module->path, torch);
    bool extends_torch = !is_in_torch && strv_contains(&module->facts.needed, "libc10.so");
    if (is_in_torch || extends_torch)
        open_if_present(trial, torch, "lib/libtorch_global_deps.so");
    if (extends_torch)
        open_if_present(trial, torch, "lib/libtorch_python.so");
}

static void start(struct trial *trial, struct object *root)
{
    struct run *run = trial->run;
    bool is_program = root->facts.flags & ELF_PROGRAM || (root->facts.interpreter && !root->facts.soname);
    const struct loaded *found = is_program ? nullptr : search_library(run->audit, nullptr, root->name);
    bool is_on_path = found && found->object == root;

    /* A CUDA library that neither the search nor Python reaches is only a spare. */
    bool is_essential = root->role == ROLE_CUDA ? is_on_path || root->site_packages : root->role < ROLE_OTHER;
    trial->severity = is_essential ? SEVERITY_ERROR : SEVERITY_NOTE;
    trial->has_unknown_host = !is_program && (root->role != ROLE_CUDA || root->site_packages);
    if (!is_program && !is_on_path)
        trial->process.preloaded = &run->in_site_packages;
    if (!is_program && root->site_packages)
        start_python(trial, root);
    process_load(&trial->process, root, is_on_path ? found->path : root->path);
}

static void try_loading(struct run *run, struct object *root)
{
    struct trial trial = {run, {.audit = run->audit}, root};
    if (root->facts.machine != elf_machine(run->audit->image->arch)) {
        trial.severity = SEVERITY_ERROR;
        if (root->role == ROLE_PROGRAM || root->role == ROLE_OWN)
            report(&trial, root,
                   (struct finding){.kind = "refused",
                                    .subject = root->name,
                                    .message = "is built for another processor",
                                    .hint = "build it for the image's `arch`"});
        return;
    }
    start(&trial, root);
    report_missing_libraries(&trial);
    vec_each(loaded, &trial.process.loaded) {
        struct object *object = (*loaded)->object;
        if (trial.severity == SEVERITY_ERROR && !object->needed_first)
            object->needed_first = root;
        if (trial.severity == SEVERITY_NOTE && object->is_reached)
            continue;
        object->is_reached = true;
        check_refusals(&trial, *loaded);
        if (check_versions(&trial, object) && !trial.process.missing.len)
            check_symbols(&trial, object);
    }
}

/* A library is best judged in the process of whatever needs it, which may lend it a run path or symbols. */
static void try_role(struct run *run, enum role role, const struct map *needed, bool is_needed)
{
    vec_each(each, &run->audit->objects) {
        struct object *object = *each;
        if (object->role != role || (map_get(needed, object->name) != nullptr) != is_needed)
            continue;
        bool stands_alone = role <= ROLE_FRAMEWORK || (role == ROLE_CUDA && search_finds(run->audit, object));
        if (stands_alone || !object->is_reached)
            try_loading(run, object);
    }
}

void check_loading(const struct audit *audit, struct check *check)
{
    struct run run = {audit, check};
    struct map needed = {};
    vec_each(each, &audit->objects) {
        const struct object *object = *each;
        if (object->role == ROLE_INERT)
            continue;
        map_put(audit->arena, &run.anywhere, object->name, object);
        if (object->site_packages)
            map_put(audit->arena, &run.in_site_packages, object->name, object);
        vec_each(name, &object->facts.needed)
            map_put(audit->arena, &needed, *name, object);
    }
    for (enum role role = 0; role < ROLE_INERT; role++) {
        try_role(&run, role, &needed, false);
        try_role(&run, role, &needed, true);
    }

    size_t essential = 0, reached = 0;
    vec_each(object, &audit->objects) {
        if ((*object)->is_reached && (*object)->facts.flags & ELF_INCOMPLETE)
            check_report(
                audit, check, SEVERITY_NOTE, "unread", (*object)->name, (*object)->path,
                arena_printf(
                    audit->arena,
                    "%s has tables that could not be read, so symbols were not checked where it loads",
                    (*object)->path));
        essential += (*object)->needed_first != nullptr;
        reached += (*object)->is_reached;
    }
    if (!reached)
        check->skipped = "the image has no program or library";
    check->detail =
        arena_printf(audit->arena, "%zu essential files load; %zu were followed in all", essential, reached);
}
