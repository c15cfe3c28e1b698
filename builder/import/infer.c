/* What a list of packages says about CUDA. */
#include "base/embedded.h"
#include "base/text.h"
#include "format/matchspec.h"
#include "format/requirements.h"
#include "import/readers.h"
#include "recipe/catalog.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"
#define PYTORCH_INDEX "https://download.pytorch.org/whl/"

struct requirement {
    const char *text, *name; /* `text` in lower case */
    const char *version;     /* that it pins, or the oldest that it allows; null if it has neither */
    bool is_pinned;
};

struct requirements {
    struct requirement *items;
    size_t len, cap;
};

struct clues {
    struct import *import;
    struct arena *arena;
    struct requirements conda, pip;
};

static struct requirement describe(struct arena *arena, const char *text, const char *name,
                                   const char *after_name)
{
    struct requirement requirement = {text_lower(arena, text), name ? name : ""};
    const char *relation = after_name + strspn(after_name, " "),
               *number = relation + strspn(relation, "=>~ ");
    if (name && isdigit((unsigned char)*number)) {
        requirement.version = version_truncate(arena, number, 3);
        requirement.is_pinned = *relation != '>';
    }
    return requirement;
}

/* As by `; sys_platform == "darwin"`. A marker with alternatives is taken to hold. */
static bool is_marked_for_another_system(struct arena *arena, const char *line)
{
    static const char *const tests[] = {"*==darwin*", "*==win*", "*!=linux*", nullptr};
    struct strv words = strv_split(arena, text_lower(arena, strchrnul(line, ';')), " \"'");
    return !strv_contains(&words, "or") && text_matches_any(strv_join(arena, &words, ""), tests);
}

static struct clues gather(struct import *import)
{
    struct arena *arena = import->arena;
    struct clues clues = {import, arena};
    vec_each(spec, &import->conda) {
        const char *bare = strstr(*spec, "::") ? strstr(*spec, "::") + 2 : *spec,
                   *name = matchspec_name(arena, bare);
        vec_push(arena, &clues.conda, describe(arena, *spec, name, bare + strlen(name)));
    }
    vec_each(line, &import->pip)
        if (!is_marked_for_another_system(arena, *line))
            vec_push(
                arena, &clues.pip,
                describe(arena, *line, requirement_name(arena, *line), *line + strcspn(*line, "=<>~!;@")));
    return clues;
}

#define find(requirements, ...) find_any(requirements, (const char *const[]){__VA_ARGS__, nullptr})

/* Earlier names win, and of these one that gives a version. */
static const struct requirement *find_any(const struct requirements *requirements, const char *const *names)
{
    const struct requirement *found = nullptr;
    for (; *names; names++)
        vec_each(requirement, requirements)
            if (text_matches_any(requirement->name, (const char *const[]){*names, nullptr}) &&
                (!found || (!found->version && requirement->version)))
                found = requirement;
    return found;
}

/* "11.6" for "…cuda11.6…" and "…cuda116…", and "11" for "…cuda11…". Null if `marker` has no number after it.
 */
static const char *toolkit_after(struct arena *arena, const char *text, const char *marker)
{
    const char *dotted = version_after(arena, text, marker);
    for (const char *at = text; !dotted && (at = strstr(at, marker)); at++) {
        const char *number = at + strlen(marker);
        int digits = (int)strspn(number, DIGITS), major = *number == '1' ? 2 : 1;
        if (digits == major + 1)
            return arena_printf(arena, "%.*s.%c", major, number, number[major]);
        if (digits == 2)
            return arena_copy(arena, number, 2);
    }
    return dotted;
}

static void conclude(const struct clues *clues, const char *version, const char *evidence)
{
    struct import *import = clues->import;
    if (import->toolkit || !version)
        return;
    import->toolkit = version_truncate(clues->arena, version, 2);
    import_note(import, "toolkit %s, from `%s`", import->toolkit, evidence);
}

static void conclude_from_marker(const struct clues *clues, const struct requirements *requirements,
                                 const char *marker, size_t least_fields)
{
    vec_each(requirement, requirements) {
        const char *version = toolkit_after(clues->arena, requirement->text, marker);
        if (version && version_fields(version) >= least_fields)
            conclude(clues, version, requirement->text);
    }
}

/* The row of images/frameworks.json for a pinned framework, or null. */
static const json_t *framework_row(struct arena *arena, const char *framework,
                                   const struct requirement *requirement)
{
    const json_t *table = embedded_json(arena, "frameworks.json"), *row, *found = nullptr;
    size_t index;
    json_array_foreach(json_object_get(table, framework), index, row)
        if (requirement && requirement->is_pinned &&
            version_compare(requirement->version, json_text(row, "from")) >= 0)
            found = row;
    return found;
}

/* From the most deliberate statement to the least. */
static void infer_stated_toolkit(const struct clues *clues)
{
    vec_each(channel, &clues->import->channels)
        conclude(clues, version_after(clues->arena, *channel, "label/cuda-"), *channel);
    conclude_from_marker(clues, &clues->conda, "label/cuda-", 2);
    const struct requirement *stated =
        find(&clues->conda, "cudatoolkit", "cuda-version", "pytorch-cuda", "cuda-cudart", "cuda-toolkit",
             "cuda", "cuda-runtime", "cuda-nvcc", "cudatoolkit-dev", "nvcc_linux-*");
    if (!stated || !stated->version)
        stated = find(&clues->pip, "nvidia-cuda-runtime*", "cuda-toolkit");
    if (stated)
        conclude(clues, stated->version, stated->text);
    conclude_from_marker(clues, &clues->conda, "cuda", 2);
    conclude_from_marker(clues, &clues->conda, "_cu", 2);
    conclude_from_marker(clues, &clues->pip, "+cu", 2);
    conclude_from_marker(clues, &clues->pip, "/cu", 2);
}

/* torch's wheels bring their libraries; TensorFlow's load those of the image. Old releases of both have
 * wheels only for old Pythons. */
static void infer_from_framework(const struct clues *clues, const char *framework,
                                 const struct requirement *requirement)
{
    struct import *import = clues->import;
    const json_t *row = framework_row(clues->arena, framework, requirement);
    if (!row)
        return;
    conclude(clues, json_text(row, "toolkit"), requirement->text);
    if (json_text(row, "cudnn") && !import->cudnn && !strstr(requirement->text, "and-cuda")) {
        import->cudnn = json_text(row, "cudnn");
        strv_add(clues->arena, &import->components, "cublas", "cufft", "curand", "cusolver", "cusparse");
        import_note(import, "cuDNN %s and the math libraries, which `%s` loads", import->cudnn,
                    requirement->text);
    }
    if (json_text(row, "python") && !find(&clues->conda, "python")) {
        vec_push(clues->arena, &import->conda,
                 arena_printf(clues->arena, "python=%s", json_text(row, "python")));
        import_note(import, "Python %s, for which `%s` has wheels", json_text(row, "python"),
                    requirement->text);
    }
}

static void infer_cudnn(const struct clues *clues)
{
    const struct requirement *cudnn = find(&clues->conda, "cudnn", "libcudnn");
    if (!cudnn)
        return;
    clues->import->cudnn = cudnn->is_pinned ? version_truncate(clues->arena, cudnn->version, 2) : "";
    import_note(clues->import, "cuDNN%s%s, from `%s`", cudnn->is_pinned ? " " : "", clues->import->cudnn,
                cudnn->text);
}

void import_need_nvcc(struct import *import, const char *reason)
{
    if (strv_contains(&import->components, "nvcc"))
        return;
    vec_push(import->arena, &import->components, "nvcc");
    import_note(import, "nvcc, because %s", reason);
}

static void infer_compiler(const struct clues *clues)
{
    static const char *const compiled[] = {
        "*/apex*",         "*tiny-cuda-nn*", "*detectron2*",   "*/pytorch3d*", "*nvdiffrast*",
        "*rasterization*", "*simple-knn*",   "flash[-_]attn*", "deepspeed*",   "pycuda*",
        "mmcv-full*",      "gsplat*",        nullptr};
    struct import *import = clues->import;
    const struct requirement *compiler =
        find(&clues->conda, "cuda-nvcc", "cuda-compiler", "cuda-toolkit", "cuda");
    if (compiler)
        import_need_nvcc(import, arena_printf(clues->arena, "`%s` has it", compiler->text));
    vec_each(requirement, &clues->pip)
        if (text_matches_any(requirement->text, compiled))
            import_need_nvcc(import,
                             arena_printf(clues->arena, "`%s` compiles CUDA code", requirement->text));
    if ((find(&clues->conda, "ninja") || find(&clues->pip, "ninja")) &&
        (find(&clues->conda, "pytorch") || find(&clues->pip, "torch")))
        import_need_nvcc(import, "ninja beside PyTorch means plug-ins that compile on first use");
}

/* These hold no compiler: one downloads it in a script, and the other wraps the host's. */
static void replace_nvcc_wrappers(const struct clues *clues)
{
    struct import *import = clues->import;
    struct strv kept = {};
    for (size_t i = 0; i < import->conda.len; i++) {
        const char *spec = import->conda.items[i];
        if (i < clues->conda.len &&
            text_matches_any(clues->conda.items[i].name,
                             (const char *const[]){"cudatoolkit-dev", "nvcc_linux-*", nullptr})) {
            import_leave_out(import,
                             "`%s` holds no compiler of its own; the component `nvcc` takes its place", spec);
            import_need_nvcc(import, arena_printf(clues->arena, "of `%s`", spec));
        } else {
            vec_push(clues->arena, &kept, spec);
        }
    }
    import->conda = kept;
}

/* A version such as 1.12.1+cu113 exists only on PyTorch's own index, which `pip freeze` does not record. */
static void infer_index(const struct clues *clues)
{
    const char *build = nullptr;
    vec_each(requirement, &clues->pip) {
        if (text_matches_any(requirement->text,
                             (const char *const[]){"-[if]*", "--*index-url*", "--find-links*", nullptr}))
            return;
        if (text_matches_any(requirement->text, (const char *const[]){"torch*==*+cu[0-9]*", nullptr}))
            build = strstr(requirement->text, "+cu") + 1;
    }
    if (!build)
        return;
    const char *index =
        arena_printf(clues->arena, PYTORCH_INDEX "%.*s", (int)strspn(build, "cu" DIGITS), build);
    vec_push(clues->arena, &clues->import->pip, arena_printf(clues->arena, "--extra-index-url %s", index));
    import_note(clues->import, "the index %s, which alone has that build of torch", index);
}

const char *import_paired_driver(struct arena *arena, const char *toolkit)
{
    const struct toolkit_release *paired = nullptr;
    const struct catalog *catalog = catalog_load(arena);
    vec_each(release, &catalog->toolkits)
        if (version_has_prefix(release->version, version_truncate(arena, toolkit, 2)))
            paired = release;
    return paired ? version_truncate(arena, paired->driver, 1) : nullptr;
}

static void infer_driver(struct import *import)
{
    if (import->driver)
        return;
    import->driver = import->toolkit ? import_paired_driver(import->arena, import->toolkit) : ASSUMED_DRIVER;
    if (!import->toolkit)
        import_note(
            import,
            "driver %s, a guess, as nothing names a CUDA version: set `driver` to the oldest that you use",
            import->driver);
    else if (import->driver)
        import_note(import, "driver %s, the oldest that fully supports toolkit %s", import->driver,
                    import->toolkit);
}

void import_infer(struct import *import)
{
    struct clues clues = gather(import);
    infer_stated_toolkit(&clues);
    infer_cudnn(&clues);
    infer_from_framework(&clues, "torch", find(&clues.pip, "torch"));
    infer_from_framework(&clues, "tensorflow", find(&clues.pip, "tensorflow-gpu", "tensorflow"));
    conclude_from_marker(&clues, &clues.pip, "cuda", 1);
    conclude_from_marker(&clues, &clues.pip, "-cu", 1);
    infer_driver(import);
    infer_compiler(&clues);
    replace_nvcc_wrappers(&clues);
    infer_index(&clues);
}
