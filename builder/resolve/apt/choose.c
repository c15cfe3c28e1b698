#include "resolve/apt/choose.h"

#include "base/path.h"
#include "base/text.h"
#include "resolve/apt/relation.h"
#include "resolve/solver.h"

#include <stdlib.h>
#include <string.h>

/* One version of a package. */
struct offer {
    struct apt_record record;
    const struct apt_index *index; /* Null for a pin */
    const struct package *pin;
    struct candidate *candidate; /* made when a relation first matches it */
    struct offer *older;
};

struct provider {
    struct offer *offer;
    const char *version;
    struct provider *next;
};

struct universe {
    struct arena *arena;
    const struct apt_request *request;
    struct map offers;       /* name → its newest offer */
    struct map providers;    /* name → its providers, the likeliest first */
    struct map requirements; /* by their text */
};

static const char *field(const struct offer *offer, enum apt_field which)
{
    return offer->record.fields[which];
}

/* Of two with one version the first stays: a pin, or else the release's, which the mirrors keep longest. */
static void add_offer(struct universe *universe, const struct offer *model)
{
    struct offer *newest = map_get(&universe->offers, field(model, APT_PACKAGE)), **place = &newest;
    int order = 1;
    while (*place && (order = apt_version_compare(field(model, APT_VERSION), field(*place, APT_VERSION))) < 0)
        place = &(*place)->older;
    if (order == 0) {
        if ((*place)->pin) /* a lock keeps neither the priority nor the Essential mark */
            (*place)->record = model->record;
        return;
    }
    struct offer *offer = arena_make(universe->arena, struct offer);
    *offer = *model;
    offer->older = *place;
    *place = offer;
    map_put(universe->arena, &universe->offers, field(offer, APT_PACKAGE), newest);
}

static const char *detail_list(struct arena *arena, const struct package *package, const char *key)
{
    struct strv items = json_strings(arena, package->details, key);
    return strv_join(arena, &items, ",");
}

static void add_pin(struct universe *universe, const struct package *pin)
{
    struct offer offer = {.pin = pin};
    offer.record.fields[APT_PACKAGE] = pin->name;
    offer.record.fields[APT_VERSION] = pin->version;
    offer.record.fields[APT_DEPENDS] = detail_list(universe->arena, pin, "depends");
    offer.record.fields[APT_PROVIDES] = detail_list(universe->arena, pin, "provides");
    offer.record.fields[APT_CONFLICTS] = detail_list(universe->arena, pin, "conflicts");
    add_offer(universe, &offer);
}

/* 0 is the most important. */
static size_t importance(const struct offer *offer)
{
    static const char *const priorities[] = {"required", "important", "standard"};
    size_t place = 0;
    while (place < ARRAY_LEN(priorities) && !text_equal(field(offer, APT_PRIORITY), priorities[place]))
        place++;
    return place;
}

static void add_provides(struct universe *universe, struct offer *offer)
{
    struct strv items = strv_split(universe->arena, field(offer, APT_PROVIDES), ",");
    vec_each(item, &items) {
        struct apt_relation provided;
        if (!apt_relation_parse(universe->arena, *item, &provided))
            continue;
        struct provider *first = map_get(&universe->providers, provided.name), **place = &first;
        while (*place && importance((*place)->offer) < importance(offer))
            place = &(*place)->next;
        struct provider *provider = arena_make(universe->arena, struct provider);
        *provider = (struct provider){offer, provided.version, *place};
        *place = provider;
        map_put(universe->arena, &universe->providers, provided.name, first);
    }
}

static void fill_universe(struct universe *universe, const struct apt_indexes *indexes)
{
    vec_each(pin, &universe->request->pins)
        add_pin(universe, pin);
    vec_each(index, indexes) {
        struct offer offer = {.index = index};
        for (struct bytes rest = index->compact; apt_index_next(&rest, &offer.record);)
            add_offer(universe, &offer);
    }
    map_each(entry, &universe->offers)
        for (struct offer *offer = entry->value; offer; offer = offer->older)
            if (field(offer, APT_PROVIDES))
                add_provides(universe, offer);
}

static void add_match(struct universe *universe, struct offer *offer, struct requirement *requirement)
{
    if (!offer->candidate) {
        const char *name = field(offer, APT_PACKAGE);
        size_t rank = 0;
        for (const struct offer *newer = map_get(&universe->offers, name); newer != offer;
             newer = newer->older)
            rank++;
        offer->candidate = arena_make(universe->arena, struct candidate);
        *offer->candidate = (struct candidate){.name = name,
                                               .version = field(offer, APT_VERSION),
                                               .rank = rank,
                                               .pinned = offer->pin,
                                               .data = offer};
    }
    vec_push(universe->arena, &requirement->matches, offer->candidate);
}

static void match(struct universe *universe, const struct apt_relation *relation, bool with_providers,
                  struct requirement *requirement)
{
    if (relation->arch && !text_equal(relation->arch, universe->request->arch))
        return;
    for (struct offer *offer = map_get(&universe->offers, relation->name); offer; offer = offer->older)
        if (apt_relation_accepts(relation, field(offer, APT_VERSION)))
            add_match(universe, offer, requirement);
    const struct provider *provider =
        with_providers ? map_get(&universe->providers, relation->name) : nullptr;
    for (; provider; provider = provider->next)
        if (apt_relation_accepts(relation, provider->version))
            add_match(universe, provider->offer, requirement);
}

/* For alternatives such as "a (>= 1) | b". `*out` is null if the request drops it. */
static bool find_requirement(struct universe *universe, const char *text, struct requirement **out,
                             struct error *err)
{
    *out = map_get(&universe->requirements, text);
    if (*out)
        return true;
    struct requirement *requirement = arena_make(universe->arena, struct requirement);
    requirement->text = text;
    struct strv alternatives = strv_split(universe->arena, text, "|");
    vec_each(alternative, &alternatives) {
        struct apt_relation relation;
        if (!apt_relation_parse(universe->arena, *alternative, &relation))
            return error_set(err, ERROR_INTEGRITY, "`%s` is not a relation between packages", text);
        if (strv_contains(&universe->request->absent, relation.name))
            return true;
        match(universe, &relation, true, requirement);
    }
    map_put(universe->arena, &universe->requirements, text, requirement);
    *out = requirement;
    return true;
}

static struct strv both_lists(struct arena *arena, const struct offer *offer, enum apt_field a,
                              enum apt_field b)
{
    struct strv items = apt_split(arena, field(offer, a), ",");
    strv_add_array(arena, &items, apt_split(arena, field(offer, b), ",").items);
    return items;
}

static bool add_requirements(struct universe *universe, struct strv texts, struct requirements *out,
                             struct error *err)
{
    vec_each(text, &texts) {
        struct requirement *requirement;
        if (!find_requirement(universe, *text, &requirement, err))
            return false;
        if (requirement)
            vec_push(universe->arena, out, requirement);
    }
    return true;
}

static bool expand(void *state, struct candidate *candidate, struct error *err)
{
    struct universe *universe = state;
    struct strv needs = both_lists(universe->arena, candidate->data, APT_PRE_DEPENDS, APT_DEPENDS);
    struct strv conflicts = both_lists(universe->arena, candidate->data, APT_CONFLICTS, APT_BREAKS);
    return (add_requirements(universe, needs, &candidate->needs, err) &&
            add_requirements(universe, conflicts, &candidate->conflicts, err)) ||
           error_context(err, "reading the index's entry for %s %s", candidate->name, candidate->version);
}

static bool explain_absence(const struct universe *universe, const char *text, const char *name,
                            struct error *err)
{
    struct arena *arena = universe->arena;
    struct strv versions = {}, names = {};
    for (const struct offer *offer = map_get(&universe->offers, name); offer; offer = offer->older)
        strv_add(arena, &versions, field(offer, APT_VERSION));
    error_set(err, ERROR_RECIPE, "%s has no package `%s` for %s", universe->request->release, text,
              universe->request->arch);
    if (versions.len)
        return error_hint(err, "it has %s %s", name, strv_join(arena, &versions, " and "));
    map_each(entry, &universe->offers)
        strv_add(arena, &names, entry->key);
    const char *nearest = text_nearest(name, &names);
    return nearest && error_hint(err, "did you mean `%s`?", nearest);
}

/* As for apt-get, a virtual name will do only if it leaves no choice. */
static bool check_unambiguous(struct arena *arena, const struct requirement *requirement, struct error *err)
{
    struct strv names = {};
    vec_each(candidate, &requirement->matches)
        strv_add_unique(arena, &names, (*candidate)->name);
    if (names.len == 1)
        return true;
    strv_sort(&names);
    error_set(err, ERROR_RECIPE, "`%s` is a virtual package that several others provide", requirement->text);
    return error_hint(err, "name one of them in `apt`: %s", strv_join(arena, &names, ", "));
}

static bool add_request(struct universe *universe, const char *text, const char *who, struct problem *problem,
                        struct error *err)
{
    struct apt_relation relation;
    if (!apt_relation_parse(universe->arena, text, &relation)) {
        error_set(err, ERROR_RECIPE, "`%s` in `apt` is not a package", text);
        return error_hint(err, "write one to an item, as NAME, NAME=VERSION or NAME (>= VERSION)");
    }
    struct requirement *requirement = arena_make(universe->arena, struct requirement);
    *requirement = (struct requirement){.text = text, .relation = who};
    match(universe, &relation, !map_get(&universe->offers, relation.name), requirement);
    if (!requirement->matches.len)
        return explain_absence(universe, text, relation.name, err);
    vec_push(universe->arena, &problem->requests, requirement);
    return check_unambiguous(universe->arena, requirement, err);
}

static bool add_requests(struct universe *universe, struct problem *problem, struct error *err)
{
    const struct apt_request *request = universe->request;
    struct strv base = {};
    strv_add_array(universe->arena, &base, request->base.items);
    map_each(entry, &universe->offers)
        if (request->essential && text_equal(field(entry->value, APT_ESSENTIAL), "yes"))
            strv_add(universe->arena, &base, entry->key);

    vec_each(text, &request->asked)
        if (!add_request(universe, *text, "the recipe's `apt` asks for", problem, err))
            return false;
    vec_each(text, &base)
        if (!add_request(universe, *text, "the base needs", problem, err))
            return false;
    return true;
}

static void set_list(json_t *details, const char *key, struct strv items)
{
    if (items.len)
        json_object_set_new(details, key, json_from_strv(&items));
}

static json_t *describe(const struct universe *universe, const struct offer *offer)
{
    struct arena *arena = universe->arena;
    json_t *details = json_keep(arena, json_object());
    json_object_set_new(details, "architecture", json_string(field(offer, APT_ARCHITECTURE)));
    json_object_set_new(details, "release", json_string(universe->request->release));
    json_object_set_new(details, "snapshot", json_string(offer->index->release.snapshot));
    if (field(offer, APT_SOURCE))
        json_object_set_new(details, "upstream", json_string(field(offer, APT_SOURCE)));
    if (text_equal(field(offer, APT_ESSENTIAL), "yes"))
        json_object_set_new(details, "essential", json_true());
    set_list(details, "depends", both_lists(arena, offer, APT_PRE_DEPENDS, APT_DEPENDS));
    set_list(details, "provides", apt_split(arena, field(offer, APT_PROVIDES), ","));
    set_list(details, "conflicts", both_lists(arena, offer, APT_CONFLICTS, APT_BREAKS));
    return details;
}

static bool make_package(const struct universe *universe, const struct offer *offer, struct package *out,
                         struct error *err)
{
    if (offer->pin) {
        *out = *offer->pin;
        return true;
    }
    *out = (struct package){
        .kind = PACKAGE_DEB,
        .source = offer->index->source,
        .name = field(offer, APT_PACKAGE),
        .version = field(offer, APT_VERSION),
        .build = "",
        .path = path_in_image(universe->arena, field(offer, APT_FILENAME)),
        .size = strtoull(field(offer, APT_SIZE), nullptr, 10),
        .details = describe(universe, offer),
    };
    return (out->path && sha256_parse(field(offer, APT_SHA256), &out->sha256)) ||
           error_set(err, ERROR_INTEGRITY, "the index gives %s %s a bad file name or digest", out->name,
                     out->version);
}

bool apt_choose(struct arena *arena, const struct apt_indexes *indexes, const struct apt_request *request,
                struct packages *out, struct error *err)
{
    struct universe universe = {arena, request};
    fill_universe(&universe, indexes);
    struct problem problem = {.expand = expand, .state = &universe};
    struct candidates chosen = {};
    if (!add_requests(&universe, &problem, err) || !solver_choose(arena, &problem, &chosen, err))
        return false;
    vec_each(candidate, &chosen) {
        struct package package;
        if (!make_package(&universe, (*candidate)->data, &package, err))
            return false;
        vec_push(arena, out, package);
    }
    return true;
}
