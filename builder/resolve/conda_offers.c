#include "resolve/conda_offers.h"

#include "base/text.h"
#include "base/url.h"

#include <string.h>

static bool mentions_cuda(const struct strv *specs)
{
    static const char *const names[] = {"__cuda", "cudatoolkit", "cuda-version", "cuda-cudart",
                                        "pytorch-cuda"};
    vec_each(spec, specs)
        for (size_t i = 0; i < ARRAY_LEN(names) && strchr("_cp", **spec); i++)
            if (text_starts_with(*spec, names[i]))
                return true;
    return false;
}

static bool says_cpu(const struct conda_build *build)
{
    return strstr(build->record.build, "cpu") || strstr(build->record.build, "nocuda");
}

static bool is_cuda(const struct conda_build *build)
{
    /* In NVIDIA's own channel, only their names tell. */
    static const char *const toolkit[] = {"cuda",     "cuda-*",     "cudatoolkit",  "cudnn",      "nccl",
                                          "nsight-*", "libcublas*", "libcuf*",      "libcurand*", "libcus*",
                                          "libnpp*",  "libnvj*",    "libnvfatbin*", nullptr};
    if (strchr("cln", *build->record.name) && text_matches_any(build->record.name, toolkit))
        return true;
    return !says_cpu(build) && (strstr(build->record.build, "cuda") || mentions_cuda(&build->record.depends));
}

bool conda_build_matches(const struct conda_build *build, const struct matchspec *spec)
{
    return matchspec_admits_version(spec, build->record.version, build->version) &&
           matchspec_admits_build(spec, &build->record);
}

/* `spec` may be null. */
static bool any(const struct conda_builds *builds, bool (*test)(const struct conda_build *),
                const struct matchspec *spec)
{
    vec_each(build, builds)
        if (test(*build) && (!spec || conda_build_matches(*build, spec)))
            return true;
    return false;
}

/* Environment files are written for conda's flexible priority, so a pin may be met only by a later channel.
 */
static const struct conda_builds *first_that_meets(const struct conda_channels *channels, const char *name,
                                                   const struct matchspec *request)
{
    for (size_t i = 0; request && i < channels->ranked; i++)
        vec_each(build, conda_channels_find(channels, i, name))
            if (conda_build_matches(*build, request))
                return conda_channels_find(channels, i, name);
    return conda_channels_first(channels, name);
}

/* Priority is otherwise strict, except that a channel with only CPU builds yields to one with CUDA builds. */
static const struct conda_builds *choose_channel(const struct conda_offers *offers, const char *name,
                                                 const struct matchspec *request)
{
    const struct conda_channels *channels = offers->query->channels;
    for (size_t i = 0; request && request->channel && i < channels->sources.len; i++)
        if (text_equal(channels->sources.items[i], conda_source(offers->arena, request->channel)))
            return conda_channels_find(channels, i, name);

    const struct conda_builds *first = first_that_meets(channels, name, request);
    if (channels->ranked == 1 || !offers->query->cuda || offers->asks_for_cpu ||
        !(request ? !request->build : any(first, says_cpu, nullptr)))
        return first;
    for (size_t i = 0; i < channels->ranked; i++)
        if (any(conda_channels_find(channels, i, name), is_cuda, request))
            return conda_channels_find(channels, i, name);
    return first;
}

/* The lock's own record stands in for the index's, which may since have been patched or removed. */
static const struct conda_build *usable_pin(const struct conda_offers *offers, const char *name,
                                            const struct matchspec *request)
{
    const struct conda_channels *channels = offers->query->channels;
    const struct package *pin = map_get(&offers->pins, name);
    struct strv ranked = {channels->sources.items, channels->ranked};
    if (!pin ||
        !(request && request->channel ? text_equal(pin->source, conda_source(offers->arena, request->channel))
                                      : strv_contains(&ranked, pin->source)))
        return nullptr;
    return conda_build_from_pin(channels, pin);
}

/* A publisher marks a variant as one to opt in to by making it track a feature. */
static bool cuda_is_optional(const struct conda_builds *builds)
{
    bool cuda_is_penalized = false;
    vec_each(build, builds) {
        if ((*build)->features && says_cpu(*build))
            return false;
        cuda_is_penalized |= (*build)->features && is_cuda(*build);
    }
    return cuda_is_penalized;
}

static const struct conda_version *newest_cuda(const struct conda_builds *builds)
{
    const struct conda_version *newest = nullptr;
    vec_each(build, builds)
        if (is_cuda(*build) && (!newest || conda_version_compare((*build)->version, newest) > 0))
            newest = (*build)->version;
    return newest;
}

struct conda_offer *conda_offers_find(struct conda_offers *offers, const char *name)
{
    struct conda_offer *offer = map_get(&offers->by_name, name);
    if (offer)
        return offer;
    const struct matchspec *request = map_get(&offers->requests, name);
    offer = arena_make(offers->arena, struct conda_offer);
    *offer = (struct conda_offer){name, *choose_channel(offers, name, request), .is_requested = request};
    map_put(offers->arena, &offers->by_name, name, offer);

    const struct conda_build *pin = usable_pin(offers, name, request);
    if (pin) {
        struct conda_builds builds = {};
        vec_push(offers->arena, &builds, pin);
        vec_each(build, &offer->builds)
            if (!text_equal((*build)->record.file, pin->record.file))
                vec_push(offers->arena, &builds, *build);
        vec_sort(&builds, conda_build_order);
        offer->builds = builds;
    }
    offer->newest_cuda = offers->query->cuda ? newest_cuda(&offer->builds) : nullptr;
    offer->cuda_is_optional = offer->newest_cuda && cuda_is_optional(&offer->builds) &&
                              !(request && any(&offer->builds, is_cuda, request));
    return offer;
}

/* Allows CPU builds of a package that `spec` leaves no other choice, and so on down its dependencies. */
static void allow_cpu(struct conda_offers *offers, const struct matchspec *first)
{
    VEC(struct matchspec) pending = {};
    vec_push(offers->arena, &pending, *first);
    for (size_t i = 0; i < pending.len; i++) {
        const struct matchspec spec = pending.items[i];
        struct conda_offer *offer = conda_offers_find(offers, spec.name);
        if (offer->cpu == CPU_ALLOWED || (i && !offer->newest_cuda) || any(&offer->builds, is_cuda, &spec))
            continue;
        offer->cpu = CPU_ALLOWED;
        vec_each(build, &offer->builds) {
            if (!conda_build_matches(*build, &spec))
                continue;
            vec_each(text, &(*build)->record.depends) {
                scoped_error struct error unreadable = {};
                struct matchspec dependency;
                if (matchspec_parse(offers->arena, *text, &dependency, &unreadable))
                    vec_push(offers->arena, &pending, dependency);
            }
        }
    }
}

/* What is built on a package that the recipe wants for the CPU follows it: torchvision follows pytorch-cpu.
 */
// NOLINTNEXTLINE(misc-no-recursion)
static bool cpu_is_allowed(struct conda_offers *offers, struct conda_offer *offer, unsigned depth)
{
    if (offer->cpu != CPU_UNDECIDED || !offer->newest_cuda || !offers->asks_for_cpu || depth > 8)
        return offer->newest_cuda && offer->cpu == CPU_ALLOWED;
    offer->cpu = CPU_REFUSED;
    const struct conda_build *const *best = offer->builds.items;
    while (!is_cuda(*best))
        best++;
    vec_each(text, &(*best)->record.depends)
        if (cpu_is_allowed(offers, conda_offers_find(offers, matchspec_name(offers->arena, *text)),
                           depth + 1))
            offer->cpu = CPU_ALLOWED;
    return offer->cpu == CPU_ALLOWED;
}

bool conda_offers_refuse(struct conda_offers *offers, struct conda_offer *offer,
                         const struct conda_build *build)
{
    if (!offer->newest_cuda || offer->cuda_is_optional || is_cuda(build))
        return false;
    /* A build that only constrains CUDA, as ucx does, uses it where it finds it. One that is newer than every
     * CUDA build has left that to its dependencies, as pyarrow has. */
    bool is_cpu_only = says_cpu(build) || (offer->is_requested && !mentions_cuda(&build->record.constrains) &&
                                           conda_version_compare(build->version, offer->newest_cuda) <= 0);
    return is_cpu_only && !cpu_is_allowed(offers, offer, 0);
}

/* pytorch-cpu or cpuonly, but not py-cpuinfo. */
static bool names_cpu_variant(const char *name)
{
    return text_matches_any(name, (const char *const[]){"*[-_]cpu", "*[-_]cpu[-_]*", "cpuonly", nullptr});
}

bool conda_offers_open(struct arena *arena, const struct conda_query *query, struct conda_offers *out,
                       struct error *err)
{
    *out = (struct conda_offers){arena, query};
    vec_each(pin, query->pins ? query->pins : &(struct packages){})
        if (pin->kind == PACKAGE_CONDA)
            map_put(arena, &out->pins, pin->name, pin);

    VEC(const struct matchspec *) by_build = {};
    vec_each(want, &query->wants) {
        struct matchspec *spec = arena_make(arena, struct matchspec);
        if (!matchspec_parse(arena, want->spec, spec, err))
            return error_context(err, "reading `%s`", url_scrub(arena, want->spec));
        if (spec->channel || !map_get(&out->requests, spec->name))
            map_put(arena, &out->requests, spec->name, spec);
        out->asks_for_cpu |= names_cpu_variant(spec->name) || (spec->build && strstr(spec->build, "cpu"));
        if (spec->build || names_cpu_variant(spec->name))
            vec_push(arena, &by_build, spec);
    }
    vec_each(spec, &by_build)
        allow_cpu(out, *spec);
    return true;
}
