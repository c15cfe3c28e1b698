/* Whether each file's device code runs on each GPU. */
#include "audit/subject.h"

#include "base/text.h"

#include <limits.h>
#include <string.h>

/* Best last. */
enum verdict {
    VERDICT_UNUSABLE,
    VERDICT_JIT,
    VERDICT_NATIVE
};
static const char *const verdict_names[] = {"unusable", "needs JIT", "native"};

struct gpu {
    const char *capability, *sm;
    unsigned arch;
    unsigned newest_ptx;      /* that its driver compiles */
    bool is_newer_than_floor; /* so its host has a newer driver */
};

struct run {
    const struct audit *audit;
    struct check *check;
    VEC(struct gpu) gpus;
    enum verdict *worst; /* for each GPU, of the files that matter */
    struct objects files;
};

static unsigned two_digits(const char *version)
{
    return version_field(version, 0) * 10 + version_field(version, 1);
}

static unsigned ptx_of(const struct toolkit_release *release)
{
    if (!release)
        return 0;
    return release->ptx ? two_digits(release->ptx) : UINT_MAX;
}

static void add_gpu(struct run *run, const char *capability)
{
    const struct audit *audit = run->audit;
    const struct gpu_class *class = catalog_gpu_class(audit->catalog, capability);
    unsigned by_image =
        audit->driver ? ptx_of(catalog_driver_toolkit(audit->catalog, audit->driver)) : UINT_MAX;
    by_image = MAX(by_image, audit->compat ? ptx_of(audit->toolkit) : 0);
    /* A host with a recent GPU has a driver that knows it, whatever the image's floor. */
    unsigned by_gpu = class ? ptx_of(catalog_toolkit(audit->catalog, class->toolkit_from)) : 0;
    vec_push(audit->arena, &run->gpus,
             (struct gpu){capability, capability_sm(audit->arena, capability), two_digits(capability),
                          MAX(by_image, by_gpu), by_gpu > by_image});
}

/* With no GPU named, every one that the driver and the toolkit still support. */
static void choose_gpus(struct run *run)
{
    const struct audit *audit = run->audit;
    vec_each(capability, &audit->gpus)
        add_gpu(run, *capability);
    if (audit->gpus.len)
        return;
    vec_each(class, &audit->catalog->gpus) {
        bool is_dropped = audit->toolkit && class->toolkit_below &&
                          version_compare(audit->toolkit->version, class->toolkit_below) >= 0;
        is_dropped |= audit->driver && class->last_driver &&
                      version_field(audit->driver, 0) > version_field(class->last_driver, 0);
        is_dropped |= class->is_arm_only && !text_equal(audit->image->arch, "arm64");
        if (class->products.len && !is_dropped)
            add_gpu(run, class->capability);
    }
}

static bool code_fits(const struct device_code *code, unsigned arch)
{
    if (code->variant == 'a')
        return code->arch == arch;
    return code->arch <= arch && (code->arch / 10 == arch / 10 || (code->ptx_version && !code->variant));
}

static enum verdict judge(const struct object *file, const struct gpu *gpu)
{
    enum verdict best = VERDICT_UNUSABLE;
    vec_each(code, &file->facts.device_code)
        if (code_fits(code, gpu->arch) && code->ptx_version <= gpu->newest_ptx)
            best = MAX(best, code->ptx_version ? VERDICT_JIT : VERDICT_NATIVE);
    return best;
}

/* The oldest PTX that would run on this GPU under a new enough driver, or 0. */
static unsigned ptx_for(const struct object *file, const struct gpu *gpu)
{
    unsigned oldest = 0;
    vec_each(code, &file->facts.device_code)
        if (code->ptx_version && code_fits(code, gpu->arch) && (!oldest || code->ptx_version < oldest))
            oldest = code->ptx_version;
    return oldest;
}

static struct strv code_names(struct arena *arena, const struct object *file, bool of_ptx)
{
    struct strv names = {};
    vec_each(code, &file->facts.device_code)
        if ((code->ptx_version != 0) == of_ptx)
            strv_add_unique(
                arena, &names,
                arena_printf(arena, "%s_%u%.1s", of_ptx ? "compute" : "sm", code->arch, &code->variant));
    return names;
}

static bool in_same_package(const struct object *a, const struct object *b)
{
    size_t folder = strlen(a->site_packages) + 1;
    return strncmp(a->path, b->path, folder + strcspn(a->path + folder, "/") + 1) == 0;
}

/* Whether the image is no good on a GPU that this file cannot run on. A Python package with several modules
 * picks among them as it runs. */
static bool matters(const struct run *run, const struct object *file, const struct gpu *gpu)
{
    if (file->role == ROLE_OPTIONAL)
        return false;
    if (file->needed_first)
        return true;
    if (file->site_packages)
        vec_each(other, &run->files)
            if (in_same_package(file, *other) && judge(*other, gpu) != VERDICT_UNUSABLE)
                return false;
    return file->role != ROLE_CUDA;
}

/* The GPUs that have this verdict in `verdicts`, which has one for each. Where the list is of all GPUs, three
 * or more in a row are a range. */
static const char *name_gpus(const struct run *run, const enum verdict *verdicts, enum verdict wanted)
{
    struct arena *arena = run->audit->arena;
    const struct gpu *gpus = run->gpus.items;
    struct strv names = {};
    for (size_t i = 0; i < run->gpus.len; i++) {
        if (verdicts[i] != wanted)
            continue;
        size_t last = i;
        while (!run->audit->gpus.len && last + 1 < run->gpus.len && verdicts[last + 1] == wanted)
            last++;
        strv_add(arena, &names,
                 last > i + 1 ? arena_printf(arena, "%s to %s", gpus[i].sm, gpus[last].sm) : gpus[i].sm);
        i = last > i + 1 ? last : i;
    }
    return strv_join(arena, &names, ", ");
}

/* The GPUs that the file cannot run on for the same reason as `gpu`. */
static const char *name_gpus_like(const struct run *run, const struct object *file, const struct gpu *gpu)
{
    enum verdict *verdicts = arena_array(run->audit->arena, enum verdict, run->gpus.len);
    for (size_t i = 0; i < run->gpus.len; i++) {
        const struct gpu *other = &run->gpus.items[i];
        verdicts[i] = !ptx_for(file, other) == !ptx_for(file, gpu) ? judge(file, other) : VERDICT_NATIVE;
    }
    return name_gpus(run, verdicts, VERDICT_UNUSABLE);
}

static void report_unusable(struct run *run, const struct object *file, const struct gpu *gpu)
{
    const struct audit *audit = run->audit;
    struct arena *arena = audit->arena;
    struct finding finding = {matters(run, file, gpu) ? SEVERITY_ERROR : SEVERITY_NOTE, "no-device-code",
                              file->name, file->path};
    const char *where = name_gpus_like(run, file, gpu);
    const char *wanted = audit->gpus.len ? where : "your GPUs";
    unsigned ptx = ptx_for(file, gpu);
    if (ptx) {
        const char *driver = "a newer driver";
        vec_each(release, &audit->catalog->toolkits)
            if (ptx_of(release) == ptx)
                driver = arena_printf(arena, "driver %s", release->driver);
        finding.kind = "ptx-too-new";
        finding.message = arena_printf(
            arena, "%s is unusable on %s: it has only PTX %u.%u, which driver %s cannot compile (error 222)",
            file->path, where, ptx / 10, ptx % 10, audit->driver);
        finding.hint = arena_printf(arena, "build it with native code for %s, or use %s", wanted, driver);
    } else {
        struct strv names = code_names(arena, file, false), ptx_names = code_names(arena, file, true);
        strv_add_array(arena, &names, ptx_names.items);
        finding.message = arena_printf(arena, "%s is unusable on %s: it has code only for %s (error 209)",
                                       file->path, where, strv_join(arena, &names, ", "));
        finding.hint = arena_printf(arena, "build it for %s, or choose a release that supports it", wanted);
    }
    vec_push(arena, &run->check->findings, finding);
}

static const char *summarize(const struct run *run, const enum verdict *verdicts)
{
    struct arena *arena = run->audit->arena;
    struct strv parts = {};
    for (int verdict = VERDICT_NATIVE; verdict >= VERDICT_UNUSABLE; verdict--) {
        const char *names = name_gpus(run, verdicts, verdict);
        if (*names)
            strv_add(arena, &parts, arena_printf(arena, "%s on %s", verdict_names[verdict], names));
    }
    return strv_join(arena, &parts, "; ");
}

static json_t *verdicts_to_json(const struct run *run, const enum verdict *verdicts)
{
    json_t *object = json_object();
    for (size_t i = 0; i < run->gpus.len; i++)
        json_object_set_new(object, run->gpus.items[i].sm, json_string(verdict_names[verdicts[i]]));
    return object;
}

static void report_for_named_gpus(struct run *run, const struct object *file, const enum verdict *verdicts)
{
    struct arena *arena = run->audit->arena;
    const char *slow = name_gpus(run, verdicts, VERDICT_JIT);
    for (size_t i = 0; i < run->gpus.len; i++)
        if (verdicts[i] == VERDICT_UNUSABLE)
            report_unusable(run, file, &run->gpus.items[i]);
    if (*slow && file->role != ROLE_OPTIONAL)
        check_report(run->audit, run->check, file->needed_first ? SEVERITY_ADVICE : SEVERITY_NOTE,
                     "needs-jit", file->name, file->path,
                     arena_printf(arena, "%s needs JIT on %s, which slows each first use", file->path, slow),
                     arena_printf(arena, "build it for %s, or choose a newer release", slow));
}

/* With no GPU named, a file is at fault if it runs on none, or if the driver floor keeps it from all that
 * this driver knows. */
static void report_for_any_gpu(struct run *run, const struct object *file, const enum verdict *verdicts)
{
    const struct gpu *held_back = nullptr;
    bool runs_anywhere = false;
    for (size_t i = 0; i < run->gpus.len; i++) {
        const struct gpu *gpu = &run->gpus.items[i];
        if (verdicts[i] != VERDICT_UNUSABLE && !gpu->is_newer_than_floor)
            return;
        runs_anywhere |= verdicts[i] != VERDICT_UNUSABLE;
        if (!held_back && !gpu->is_newer_than_floor && ptx_for(file, gpu))
            held_back = gpu;
    }
    if (held_back || (!runs_anywhere && run->gpus.len))
        report_unusable(run, file, held_back ?: run->gpus.items);
}

static json_t *judge_file(struct run *run, const struct object *file)
{
    struct arena *arena = run->audit->arena;
    enum verdict *verdicts = arena_array(arena, enum verdict, run->gpus.len + 1);
    for (size_t i = 0; i < run->gpus.len; i++) {
        verdicts[i] = judge(file, &run->gpus.items[i]);
        if (verdicts[i] < run->worst[i] && matters(run, file, &run->gpus.items[i]))
            run->worst[i] = verdicts[i];
    }
    if (run->audit->gpus.len)
        report_for_named_gpus(run, file, verdicts);
    else
        report_for_any_gpu(run, file, verdicts);

    struct strv native = code_names(arena, file, false), ptx = code_names(arena, file, true);
    return json_pack("{s:o, s:o, s:o, s:o, s:s}", "file", audit_json_text(run->audit, file->path), "native",
                     json_from_strv(&native), "ptx", json_from_strv(&ptx), "verdicts",
                     verdicts_to_json(run, verdicts), "summary", summarize(run, verdicts));
}

/* The toolkit stands for what will be compiled in the image, or brought into it. A framework that brings its
 * own CUDA does not depend on it. */
static void judge_toolkit(struct run *run)
{
    const struct audit *audit = run->audit;
    vec_each(file, &run->files)
        if ((*file)->role == ROLE_CUDA && (*file)->site_packages && !audit_program(audit, "nvcc"))
            return;
    for (size_t i = 0; i < run->gpus.len; i++) {
        const struct gpu *gpu = &run->gpus.items[i];
        const struct gpu_class *class = catalog_gpu_class(audit->catalog, gpu->capability);
        if (!class || toolkit_covers(audit->toolkit, gpu->capability))
            continue;
        bool is_too_new = version_compare(audit->toolkit->version, class->toolkit_from) < 0;
        run->worst[i] = MIN(run->worst[i], is_too_new ? VERDICT_JIT : VERDICT_UNUSABLE);
        if (!is_too_new && audit->gpus.len)
            check_report(
                audit, run->check, SEVERITY_ERROR, "no-device-code", "toolkit", "/" IMAGE_CUDA,
                arena_printf(audit->arena, "CUDA %s is unusable on %s", audit->toolkit->version, gpu->sm),
                arena_printf(audit->arena, "choose a `toolkit` below %s",
                             class->toolkit_below ?: "this one"));
    }
}

void check_device_code(const struct audit *audit, struct check *check)
{
    struct run run = {audit, check};
    choose_gpus(&run);
    vec_each(object, &audit->objects)
        if ((*object)->facts.flags & ELF_KERNELS && (*object)->role != ROLE_INERT &&
            (*object)->facts.machine == elf_machine(audit->image->arch))
            vec_push(audit->arena, &run.files, *object);
    if (!run.files.len && !audit->toolkit) {
        check->skipped = "the image has no device code";
        return;
    }

    run.worst = arena_array(audit->arena, enum verdict, run.gpus.len + 1);
    for (size_t i = 0; i < run.gpus.len; i++)
        run.worst[i] = VERDICT_NATIVE;
    json_t *libraries = json_array();
    vec_each(file, &run.files)
        json_array_append_new(libraries, judge_file(&run, *file));
    if (audit->toolkit)
        judge_toolkit(&run);
    check->extra = json_keep(audit->arena, json_pack("{s:o, s:o}", "gpus", verdicts_to_json(&run, run.worst),
                                                     "libraries", libraries));
    check->detail = summarize(&run, run.worst);
}
