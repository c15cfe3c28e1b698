/* NVIDIA's tags: VERSION[-cudnn[N]]-FLAVOR[-SYSTEM]. */
#include "base/text.h"
#include "import/readers.h"
#include "recipe/catalog.h"

#include <string.h>

bool import_is_tag(const char *argument)
{
    return strchr(argument, ':') || text_ends_with(argument, "nvidia/cuda");
}

static void choose_base(struct import *import, const char *system)
{
    struct arena *arena = import->arena;
    const char *ubuntu = text_after(system, "ubuntu");
    const char *same = ubuntu ? arena_printf(arena, "ubuntu:%s", ubuntu) : system;
    if (ubuntu && catalog_base(catalog_load(arena), same)) {
        import->base = same;
        return;
    }
    const char *nearest = ubuntu && version_compare(ubuntu, "24.04") < 0 ? "ubuntu:22.04" : "ubuntu:24.04";
    import->base = ubuntu ? nearest : "debian:12";
    import_leave_out(
        import, "%s is not one of cudabox's bases, so the base is %s; any image can be one, as docker://REF",
        system, import->base);
}

static bool read_word(struct import *import, const char *word)
{
    const char *cudnn = text_after(word, "cudnn");
    if (cudnn && (!*cudnn || version_is_valid(cudnn)))
        import->cudnn = *cudnn ? cudnn : "9"; /* the number left the tags with cuDNN 9 */
    else if (text_matches_any(word, (const char *const[]){"base", "runtime", "devel", nullptr}))
        import->flavor = word;
    else if (!import->base && text_matches_any(word, (const char *const[]){"[a-z]*[0-9]", nullptr}))
        choose_base(import, word);
    else
        return false;
    return true;
}

bool import_tag(struct import *import, const char *reference, struct error *err)
{
    struct arena *arena = import->arena;
    const char *lower = text_lower(arena, reference), *tag = strstr(lower, "nvidia/cuda:");
    if (tag)
        tag += strlen("nvidia/cuda:");
    struct strv words = strv_split(arena, tag ? arena_copy(arena, tag, strcspn(tag, "@")) : "", "-");
    bool understood = words.len && version_is_valid(words.items[0]);
    for (size_t i = 1; understood && i < words.len; i++)
        understood = read_word(import, words.items[i]);
    if (!understood) {
        error_record(err, ERROR_USAGE, "`%s` is neither a file nor a tag of nvidia/cuda", reference);
        return error_hint(
            err, "a tag looks like nvidia/cuda:12.4.1-cudnn-devel-ubuntu22.04; to build on any other image, "
                 "give it in a recipe as \"base\": \"docker://REF\"");
    }

    import->toolkit = words.items[0];
    import->flavor = import->flavor ? import->flavor : "devel"; /* as in NVIDIA's early tags */
    if (!import->driver && (import->driver = import_paired_driver(arena, import->toolkit)))
        import_note(import, "driver %s, the oldest that fully supports toolkit %s", import->driver,
                    import->toolkit);
    import_leave_out(import, "the forward-compatibility driver of NVIDIA's images: for an older driver, "
                             "lower `driver` and add \"compat\": true");
    if (strchr(reference, '@'))
        import_leave_out(import, "the image's digest: the lock pins each package instead");
    return true;
}
