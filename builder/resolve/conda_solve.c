#include "resolve/conda_solve.h"

#include "base/text.h"
#include "base/url.h"
#include "resolve/conda_offers.h"
#include "resolve/solver.h"

#include <string.h>

struct option {
    struct candidate candidate;
    const struct conda_build *build;
    bool is_excluded; /* by the query itself */
    bool is_dead;     /* something that it needs has no match */
};

struct family {
    struct conda_offer *offer;
    struct option *options; /* one for each of the offer's builds */
};

/* A dependency, with what ranks the builds that have it. */
struct need {
    struct requirement requirement;
    const char *name;
    bool is_met;                        /* by a virtual package */
    const struct conda_version *newest; /* of its matches, excluded ones too */
    bool only_featured;                 /* all of those track features */
};

struct graph {
    struct arena *arena;
    const struct conda_query *query;
    bool prunes;
    struct conda_offers offers;
    struct map families, needs, constraints;
    struct problem problem;
};

static struct family *find_family(struct graph *graph, const char *name)
{
    struct family *family = map_get(&graph->families, name);
    if (family)
        return family;
    family = arena_make(graph->arena, struct family);
    map_put(graph->arena, &graph->families, name, family);
    family->offer = conda_offers_find(&graph->offers, name);
    const struct conda_builds *builds = &family->offer->builds;
    family->options = arena_array(graph->arena, struct option, builds->len);

    struct requirement *cpu_only = arena_make(graph->arena, struct requirement);
    *cpu_only = (struct requirement){name, "a CUDA image takes no CPU-only build of"};
    for (size_t i = 0; i < builds->len; i++) {
        struct option *option = &family->options[i];
        const struct conda_build *build = builds->items[i];
        *option = (struct option){{name, build->record.version, i, build->pin, option}, build};
        option->is_excluded = conda_offers_refuse(&graph->offers, family->offer, build);
        if (option->is_excluded)
            vec_push(graph->arena, &cpu_only->matches, &option->candidate);
    }
    if (cpu_only->matches.len)
        vec_push(graph->arena, &graph->problem.bans, cpu_only);
    return family;
}

/* Those that match the spec, or those that do not. */
static struct candidates select_options(struct graph *graph, const struct matchspec *spec, bool matching,
                                        struct need *need)
{
    const struct family *family = find_family(graph, spec->name);
    struct candidates selected = {};
    const struct conda_version *last = nullptr;
    bool version_fits = false;
    for (size_t i = 0; i < family->offer->builds.len; i++) {
        struct option *option = &family->options[i];
        const struct conda_build *build = option->build;
        if (build->version != last)
            version_fits = matchspec_admits_version(spec, build->record.version, last = build->version);
        if ((version_fits && matchspec_admits_build(spec, &build->record)) != matching)
            continue;
        if (need && !need->newest)
            need->only_featured = build->features; /* builds with none come first */
        if (need && (!need->newest || (build->features && conda_version_compare(last, need->newest) > 0)))
            need->newest = last;
        if (!graph->prunes || !option->is_excluded)
            vec_push(graph->arena, &selected, &option->candidate);
    }
    return selected;
}

/* Null if the image has no such virtual package. */
static const char *virtual_version(const struct conda_query *query, const char *name)
{
    const char *const table[][2] = {
        {"__unix", "0"},           {"__linux", "4.18"},     {"__archspec", "1"},
        {"__glibc", query->glibc}, {"__cuda", query->cuda},
    };
    for (size_t i = 0; i < ARRAY_LEN(table); i++)
        if (text_equal(name, table[i][0]))
            return table[i][1];
    return nullptr;
}

static void meet_virtually(const struct graph *graph, const struct matchspec *spec, struct need *need)
{
    const char *version = virtual_version(graph->query, spec->name);
    const char *machine = text_equal(graph->query->channels->subdir, "linux-64") ? "x86_64" : "aarch64";
    struct conda_build build = {
        {.version = version, .build = text_equal(spec->name, "__archspec") ? machine : "0"}};
    build.version = version ? conda_version_parse(graph->arena, version) : nullptr;
    need->is_met = build.version && conda_build_matches(&build, spec);
    need->requirement.absence = version
                                    ? arena_printf(graph->arena, "but the image is for `%s %s`", spec->name,
                                                   text_equal(build.record.build, "0") ? version : machine)
                                    : "which the image does not have";
}

static const char *describe_absence(struct graph *graph, const char *name)
{
    const struct conda_builds *builds = &find_family(graph, name)->offer->builds;
    const char *when = graph->query->channels->published_before ? " by the `as_of` date" : "";
    if (!builds->len)
        return arena_printf(graph->arena, "which no channel has%s", when);
    const struct conda_build *oldest = builds->items[0], *newest = oldest;
    vec_each(build, builds) {
        oldest = conda_version_compare((*build)->version, oldest->version) < 0 ? *build : oldest;
        newest = conda_version_compare((*build)->version, newest->version) > 0 ? *build : newest;
    }
    return arena_printf(graph->arena, "which matches no build in %s%s (it has %s%s%s)",
                        text_after(newest->source, "conda:"), when, oldest->record.version,
                        oldest == newest ? "" : " to ", oldest == newest ? "" : newest->record.version);
}

static struct need *find_need(struct graph *graph, const char *text)
{
    struct need *need = map_get(&graph->needs, text);
    if (need)
        return need;
    need = arena_make(graph->arena, struct need);
    map_put(graph->arena, &graph->needs, text, need);
    *need = (struct need){{text, .absence = "which is not a valid requirement"}, .name = ""};
    scoped_error struct error unreadable = {};
    struct matchspec spec;
    if (!matchspec_parse(graph->arena, text, &spec, &unreadable))
        return need;
    need->name = spec.name;
    if (text_starts_with(spec.name, "__")) {
        meet_virtually(graph, &spec, need);
        return need;
    }
    need->requirement.matches = select_options(graph, &spec, true, need);
    if (!graph->prunes && !need->requirement.matches.len)
        need->requirement.absence = describe_absence(graph, spec.name);
    return need;
}

/* Its matches are the builds that `text` rules out. */
static struct requirement *find_constraint(struct graph *graph, const char *text)
{
    struct requirement *constraint = map_get(&graph->constraints, text);
    if (constraint)
        return constraint;
    constraint = arena_make(graph->arena, struct requirement);
    map_put(graph->arena, &graph->constraints, text, constraint);
    *constraint = (struct requirement){text, "works only with"};
    scoped_error struct error unreadable = {};
    struct matchspec spec;
    if (matchspec_parse(graph->arena, text, &spec, &unreadable))
        constraint->matches = select_options(graph, &spec, false, nullptr);
    return constraint;
}

static void add_need(struct graph *graph, struct option *option, const char *text)
{
    struct need *need = find_need(graph, text);
    if (need->is_met)
        return;
    if (!need->requirement.matches.len) {
        option->is_dead = true;
        option->candidate.needs.len = 0; /* so that nothing is reached through it */
    }
    vec_push(graph->arena, &option->candidate.needs, &need->requirement);
}

static bool expand(void *state, struct candidate *candidate, struct error *err)
{
    (void)err;
    struct graph *graph = state;
    struct option *option = candidate->data;
    const struct conda_record *record = &option->build->record;
    for (size_t i = 0; i < record->depends.len && !option->is_dead; i++)
        add_need(graph, option, record->depends.items[i]);
    for (size_t i = 0; i < record->constrains.len && !option->is_dead; i++) {
        const char *text = record->constrains.items[i];
        if (!text_starts_with(text, "__"))
            vec_push(graph->arena, &candidate->conflicts, find_constraint(graph, text));
        else if (virtual_version(graph->query, find_need(graph, text)->name))
            add_need(graph, option, text);
    }
    /* conda and mamba give every Python its pip. */
    if (!option->is_dead && text_equal(record->name, "python") &&
        find_family(graph, "pip")->offer->builds.len)
        add_need(graph, option, "pip");
    return true;
}

/* All of a candidate's needs of one name as one: the newest version that all admit. */
static struct need combined_need(const struct candidate *candidate, const char *name)
{
    struct need combined = {};
    vec_each(requirement, &candidate->needs) {
        const struct need *need = CONTAINER_OF(*requirement, struct need, requirement);
        if (!text_equal(need->name, name))
            continue;
        if (!combined.newest || conda_version_compare(need->newest, combined.newest) < 0)
            combined = (struct need){
                .name = combined.name, .newest = need->newest, .only_featured = combined.only_featured};
        combined.name = combined.name ? combined.name : need->name;
        combined.only_featured |= need->only_featured;
    }
    return combined;
}

/* mamba's order of variants: the one whose dependencies avoid tracked features and admit newer versions. */
static int compare_variants(const struct option *a, const struct option *b)
{
    if (a->is_dead || b->is_dead)
        return a->is_dead - b->is_dead;
    int score = 0;
    vec_each(requirement, &a->candidate.needs) {
        const char *name = CONTAINER_OF(*requirement, struct need, requirement)->name;
        struct need ours = combined_need(&a->candidate, name), theirs = combined_need(&b->candidate, name);
        if (ours.name != name || !theirs.newest) /* counted already, or not shared */
            continue;
        int order = conda_version_compare(theirs.newest, ours.newest);
        score += 100 * (ours.only_featured - theirs.only_featured) + (order > 0) - (order < 0);
    }
    return score;
}

static int compare_ranks(const void *a, const void *b)
{
    const struct candidate *first = *(struct candidate *const *)a, *second = *(struct candidate *const *)b;
    return (first->rank > second->rank) - (first->rank < second->rank);
}

/* compare_variants is not transitive, so the result of qsort would depend on the host's C library. */
static void rank(void *state, struct candidates *family)
{
    (void)state;
    vec_sort(family, compare_ranks);
    struct candidate **items = family->items;
    for (size_t i = 1, first_variant = 0; i < family->len; i++) {
        struct option *option = items[i]->data;
        if (conda_build_compare(((struct option *)items[first_variant]->data)->build, option->build) != 0)
            first_variant = i;
        size_t low = first_variant;
        for (size_t high = i; low < high;) {
            size_t middle = low + (high - low) / 2;
            if (compare_variants(option, items[middle]->data) < 0)
                high = middle;
            else
                low = middle + 1;
        }
        memmove(items + low + 1, items + low, (i - low) * sizeof(struct candidate *));
        items[low] = &option->candidate;
    }
    for (size_t i = 0; i < family->len; i++)
        items[i]->rank = i;
}

static struct requirement *as_request(struct graph *graph, const struct requirement *requirement,
                                      const struct conda_want *want)
{
    struct requirement *request = arena_make(graph->arena, struct requirement);
    *request = (struct requirement){url_scrub(graph->arena, want->spec), want->reason, requirement->absence,
                                    requirement->matches};
    return request;
}

static void exclude_others(struct graph *graph, const struct conda_wants *wants)
{
    vec_each(want, wants)
        vec_each(other, &find_constraint(graph, want->spec)->matches)
            ((struct option *)(*other)->data)->is_excluded = true;
}

static bool choose(struct arena *arena, const struct conda_query *query, bool prunes,
                   struct candidates *chosen, struct error *err)
{
    struct graph graph = {arena, query, prunes,
                          .problem = {.expand = expand, .rank = rank, .needs_no_explanation = prunes}};
    graph.problem.state = &graph;
    if (!conda_offers_open(arena, query, &graph.offers, err))
        return false;
    exclude_others(&graph, &query->wants);
    exclude_others(&graph, &query->limits);
    vec_each(limit, &query->limits) {
        struct requirement *ban = as_request(&graph, find_constraint(&graph, limit->spec), limit);
        vec_push(arena, &graph.problem.bans, ban);
    }
    vec_each(want, &query->wants) {
        const struct need *need = find_need(&graph, want->spec);
        if (!need->is_met)
            vec_push(arena, &graph.problem.requests, as_request(&graph, &need->requirement, want));
    }
    return solver_choose(arena, &graph.problem, chosen, err);
}

bool conda_solve(const struct conda_query *query, struct packages *out, struct error *err)
{
    scoped_arena struct arena *scratch = arena_new();
    struct candidates chosen;
    if (!choose(scratch, query, true, &chosen, err))
        return false;
    struct arena *arena = query->channels->arena;
    for (size_t i = 0; out && i < chosen.len; i++)
        vec_push(arena, out, conda_build_to_package(arena, ((struct option *)chosen.items[i]->data)->build));
    return true;
}

bool conda_explain(const struct conda_query *query, struct error *err)
{
    scoped_arena struct arena *scratch = arena_new();
    struct conda_query unpinned = *query;
    unpinned.pins = nullptr;
    struct candidates chosen;
    choose(scratch, &unpinned, false, &chosen, err);
    return false;
}
