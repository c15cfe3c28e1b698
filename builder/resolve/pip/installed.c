#include "resolve/pip/installed.h"

#include "base/embedded.h"
#include "base/text.h"
#include "format/matchspec.h"
#include "format/requirements.h"

#include <string.h>

/* Null unless it is one of conda's Python libraries. */
static const char *name_on_pypi(struct arena *arena, const json_t *names, const struct package *package)
{
    struct strv depends = json_strings(arena, package->details, "depends");
    vec_each(spec, &depends)
        if (package->kind == PACKAGE_CONDA && text_equal(matchspec_name(arena, *spec), "python"))
            return json_text(names, package->name) ?: requirement_name(arena, package->name);
    return nullptr;
}

struct map installed_by_conda(struct arena *arena, const struct packages *packages)
{
    const json_t *names = json_object_get(embedded_json(arena, "pip.json"), "conda_names");
    struct map installed = {};
    vec_each(package, packages) {
        const char *name = name_on_pypi(arena, names, package);
        if (name)
            map_put(arena, &installed, name, package);
    }
    return installed;
}

const char *installed_version(struct arena *arena, const struct package *package)
{
    static const char *const stages[] = {"a", "b", "rc", "post", "dev", nullptr};
    const char *version = package->version, *rest = version + strspn(version, "0123456789.");
    size_t letters = strspn(rest, "abcdeoprstv");
    struct strv numbers = strv_split(arena, arena_copy(arena, version, (size_t)(rest - version)), ".");
    bool is_staged = text_matches_any(arena_copy(arena, rest, letters), stages) &&
                     !rest[letters + strspn(rest + letters, "0123456789")];
    return numbers.len ? arena_printf(arena, "%s%s", strv_join(arena, &numbers, "."), is_staged ? rest : "")
                       : "0";
}

/* The two spell plain ranges alike. */
static void add_limit(struct arena *arena, const struct map *installed, const char *spec,
                      struct conda_wants *out)
{
    const struct package *package = map_get(installed, requirement_name(arena, spec) ?: "");
    const char *range = strpbrk(spec, "<>=!~");
    if (!package || !range || strpbrk(spec, ";@()"))
        return;
    struct strv words = strv_split(arena, arena_copy(arena, range, strcspn(range, "+")), " ");
    const char *text = arena_printf(arena, "%s %s", package->name, strv_join(arena, &words, ""));
    const struct conda_version *version = conda_version_parse(arena, package->version);
    scoped_error struct error unreadable = {};
    struct matchspec limit;
    if (version && matchspec_parse(arena, text, &limit, &unreadable) &&
        !matchspec_admits_version(&limit, package->version, version))
        vec_push(arena, out, (struct conda_want){text, "`pip` allows only"});
}

struct conda_wants installed_limits(struct arena *arena, const struct pip_requirements *requirements,
                                    const struct packages *packages)
{
    struct map installed = installed_by_conda(arena, packages);
    struct conda_wants limits = {};
    vec_each(spec, &requirements->specs)
        add_limit(arena, &installed, *spec, &limits);
    vec_each(spec, &requirements->constraints)
        add_limit(arena, &installed, *spec, &limits);
    return limits;
}

struct packages installed_with(struct arena *arena, const struct packages *packages,
                               const struct packages *more)
{
    const json_t *names = json_object_get(embedded_json(arena, "pip.json"), "conda_names");
    struct packages all = {};
    struct map taken = {};
    vec_each(package, more) {
        vec_push(arena, &all, *package);
        if (package->kind >= PACKAGE_WHEEL)
            map_put(arena, &taken, package->name, package);
    }
    vec_each(package, packages) {
        const char *name =
            package->kind >= PACKAGE_WHEEL ? package->name : name_on_pypi(arena, names, package);
        if (!name || !map_get(&taken, name))
            vec_push(arena, &all, *package);
    }
    return all;
}
