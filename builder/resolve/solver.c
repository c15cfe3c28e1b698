#include "resolve/solver.h"

#include "base/interrupt.h"
#include "base/map.h"
#include "base/text.h"

#include <solv/pool.h>
#include <solv/repo.h>
#include <solv/solver.h>
#include <stdio.h>
#include <string.h>

enum {
    FIRST_SOLVABLE = 2, /* libsolv keeps the first two for itself */
    MOST_STEPS = 16,
    MOST_LISTED = 3,
};

struct family {
    Id name;
    struct candidates members;
    bool has_pin;
};

struct search {
    struct arena *arena, *scratch;
    const struct problem *problem;
    Pool *pool;
    Repo *repo;
    Queue jobs;
    struct candidates reached;        /* by solvable */
    struct requirements requirements; /* those that have an id */
    struct map families;              /* name → struct family */
};

/* libsolv sees only numbers for names and versions, so its own order of strings gives the caller's order. */
static Id numbered(Pool *pool, const char *prefix, size_t number)
{
    char text[32];
    snprintf(text, sizeof text, "%s%09zu", prefix, number);
    return pool_str2id(pool, text, true);
}

static void reach(struct search *search, struct candidate *candidate)
{
    if (candidate->id)
        return;
    struct family *family = map_get(&search->families, candidate->name);
    if (!family) {
        family = arena_make(search->scratch, struct family);
        family->name = numbered(search->pool, "name", search->families.entries.len);
        map_put(search->scratch, &search->families, candidate->name, family);
    }
    vec_push(search->scratch, &family->members, candidate);
    vec_push(search->scratch, &search->reached, candidate);
    family->has_pin |= candidate->pinned;

    candidate->id = repo_add_solvable(search->repo);
    Solvable *solvable = pool_id2solvable(search->pool, candidate->id);
    solvable->name = family->name;
    solvable->arch = ARCH_NOARCH;
}

static Id requirement_id(struct search *search, struct requirement *requirement)
{
    if (!requirement->id) {
        requirement->id = numbered(search->pool, "requirement", search->requirements.len);
        vec_push(search->scratch, &search->requirements, requirement);
    }
    return requirement->id;
}

static void reach_matches(struct search *search, const struct requirement *requirement)
{
    vec_each(match, &requirement->matches)
        reach(search, *match);
}

/* libsolv leans to what is suggested, which is how the first of several names wins. */
static void suggest_first_name(struct search *search, Id owner, const struct candidates *matches)
{
    if (!matches->len || text_equal(matches->items[0]->name, matches->items[matches->len - 1]->name))
        return;
    Solvable *solvable = pool_id2solvable(search->pool, owner);
    Id name = pool_id2solvable(search->pool, matches->items[0]->id)->name;
    solvable->suggests = repo_addid(search->repo, solvable->suggests, name);
}

static bool add_rules(struct search *search, struct candidate *candidate, struct error *err)
{
    const struct problem *problem = search->problem;
    if (!candidate->expanded && problem->expand && !problem->expand(problem->state, candidate, err))
        return false;
    candidate->expanded = true;

    Offset needs = 0;
    vec_each(need, &candidate->needs) {
        if (!(*need)->id)
            reach_matches(search, *need);
        needs = repo_addid(search->repo, needs, requirement_id(search, *need));
    }
    vec_each(need, &candidate->needs)
        suggest_first_name(search, candidate->id, &(*need)->matches);
    pool_id2solvable(search->pool, candidate->id)->requires = needs;
    return true;
}

static void add_conflicts(struct search *search, const struct candidate *candidate)
{
    Solvable *solvable = pool_id2solvable(search->pool, candidate->id);
    vec_each(conflict, &candidate->conflicts)
        solvable->conflicts =
            repo_addid(search->repo, solvable->conflicts, requirement_id(search, *conflict));
}

static void set_versions(struct search *search, struct family *family)
{
    const size_t best = 999999999;
    if (search->problem->rank)
        search->problem->rank(search->problem->state, &family->members);
    vec_each(member, &family->members)
        pool_id2solvable(search->pool, (*member)->id)->evr =
            numbered(search->pool, "", (*member)->pinned ? best : best - 1 - (*member)->rank);
}

static bool is_possible(const struct candidate *candidate)
{
    return candidate->id && !candidate->is_impossible;
}

static bool can_be_met(const struct requirement *requirement)
{
    vec_each(match, &requirement->matches)
        if (is_possible(*match))
            return true;
    return false;
}

/* libsolv makes a rule for every two candidates of one name, even of those that it will rule out at once. */
static void rule_out_impossible(const struct search *search)
{
    for (bool changed = true; changed;) {
        changed = false;
        vec_each(requirement, &search->requirements)
            (*requirement)->is_impossible = (*requirement)->is_impossible || !can_be_met(*requirement);
        vec_each(candidate, &search->reached)
            for (size_t i = 0; i < (*candidate)->needs.len && !(*candidate)->is_impossible; i++)
                changed |= (*candidate)->is_impossible = (*candidate)->needs.items[i]->is_impossible;
    }
}

/* Those of the candidates that were reached, as a list in the pool. */
static Id pool_list(Pool *pool, const struct candidates *candidates, bool without_pins)
{
    Queue ids;
    queue_init(&ids);
    vec_each(candidate, candidates)
        if (is_possible(*candidate) && !(without_pins && (*candidate)->pinned))
            queue_push(&ids, (*candidate)->id);
    Id list = pool_queuetowhatprovides(pool, &ids);
    queue_free(&ids);
    return list;
}

static void add_jobs(struct search *search)
{
    Pool *pool = search->pool;
    vec_each(request, &search->problem->requests)
        queue_push2(&search->jobs, SOLVER_INSTALL | SOLVER_SOLVABLE_PROVIDES, (*request)->id);
    vec_each(ban, &search->problem->bans)
        queue_push2(&search->jobs, SOLVER_ERASE | SOLVER_SOLVABLE_ONE_OF,
                    pool_list(pool, &(*ban)->matches, false));
    map_each(entry, &search->families) {
        const struct family *family = entry->value;
        if (family->has_pin)
            queue_push2(&search->jobs, SOLVER_ERASE | SOLVER_SOLVABLE_ONE_OF | SOLVER_WEAK,
                        pool_list(pool, &family->members, true));
    }
}

static bool load(struct search *search, struct error *err)
{
    vec_each(request, &search->problem->requests) {
        reach_matches(search, *request);
        requirement_id(search, *request);
    }
    for (size_t i = 0; i < search->reached.len; i++)
        if (!interrupt_check(err) || !add_rules(search, search->reached.items[i], err))
            return false;
    if (search->problem->needs_no_explanation)
        rule_out_impossible(search);
    vec_each(candidate, &search->reached)
        add_conflicts(search, *candidate);
    map_each(entry, &search->families)
        set_versions(search, entry->value);

    Pool *pool = search->pool;
    pool_createwhatprovides(pool);
    vec_each(requirement, &search->requirements)
        pool_set_whatprovides(pool, (*requirement)->id, pool_list(pool, &(*requirement)->matches, false));
    map_each(entry, &search->families) {
        const struct family *family = entry->value;
        pool_set_whatprovides(pool, family->name, pool_list(pool, &family->members, false));
    }
    add_jobs(search);
    return true;
}

/* One line of an explanation: all versions of a package that want much the same of another. */
struct step {
    const char *subject, *relation, *absence;
    struct strv versions, objects;
};

static void add_step(struct arena *arena, struct map *steps, const struct candidate *candidate,
                     const struct requirement *requirement, const char *relation, bool is_absent)
{
    relation = requirement->relation ? requirement->relation : relation;
    const char *subject = candidate ? candidate->name : "";
    const char *key =
        arena_printf(arena, "%s %s %d %.*s", subject, relation, is_absent,
                     (int)strcspn(requirement->text, candidate ? " <>=![" : ""), requirement->text);
    struct step *step = map_get(steps, key);
    if (!step) {
        step = arena_make(arena, struct step);
        *step = (struct step){.subject = subject, .relation = relation};
        if (is_absent)
            step->absence = requirement->absence ? requirement->absence : "which nothing provides";
        map_put(arena, steps, key, step);
    }
    if (candidate)
        strv_add_unique(arena, &step->versions, candidate->version);
    strv_add_unique(arena, &step->objects, arena_printf(arena, "`%s`", requirement->text));
}

static void add_rule_step(const struct search *search, Solver *solver, Id rule, struct map *steps)
{
    const struct problem *problem = search->problem;
    if (solver_ruleclass(solver, rule) == SOLVER_RULE_JOB) {
        size_t job = (size_t)solver_rule2jobidx(solver, rule) / 2;
        if (job < problem->requests.len) {
            const struct requirement *request = problem->requests.items[job];
            add_step(search->scratch, steps, nullptr, request, "the recipe asks for", !request->matches.len);
        } else if (job - problem->requests.len < problem->bans.len) {
            add_step(search->scratch, steps, nullptr, problem->bans.items[job - problem->requests.len],
                     "the recipe rules out", false);
        }
        return;
    }
    Id from = 0, to = 0, dependency = 0;
    SolverRuleinfo kind = solver_ruleinfo(solver, rule, &from, &to, &dependency);
    vec_each(requirement, &search->requirements)
        if ((*requirement)->id == dependency && from >= FIRST_SOLVABLE)
            add_step(search->scratch, steps, search->reached.items[from - FIRST_SOLVABLE], *requirement,
                     kind == SOLVER_RULE_PKG_CONFLICTS ? "conflicts with" : "needs",
                     kind == SOLVER_RULE_PKG_NOTHING_PROVIDES_DEP);
}

static void add_list(struct buf *out, const struct strv *items, const char *separator)
{
    for (size_t i = 0; i < MIN(items->len, MOST_LISTED); i++)
        buf_printf(out, "%s%s", i ? separator : "", items->items[i]);
    if (items->len > MOST_LISTED)
        buf_printf(out, " (and %zu more)", items->len - MOST_LISTED);
}

static void describe_step(struct buf *out, const struct step *step)
{
    buf_add_text(out, "\n  - ");
    if (*step->subject) {
        buf_printf(out, "%s ", step->subject);
        add_list(out, &step->versions, ", ");
        buf_add_text(out, " ");
    }
    buf_printf(out, "%s ", step->relation);
    add_list(out, &step->objects, " or ");
    if (step->absence)
        buf_printf(out, ", %s", step->absence);
}

/* Requests come first, then each package in the order that it was reached from them. */
static Id place_in_explanation(Solver *solver, Id rule)
{
    Id from = 0, to = 0, dependency = 0;
    if (solver_ruleclass(solver, rule) != SOLVER_RULE_JOB)
        solver_ruleinfo(solver, rule, &from, &to, &dependency);
    return from;
}

static int compare_rules(const void *a, const void *b, void *solver)
{
    Id first = *(const Id *)a, second = *(const Id *)b;
    int by_place = place_in_explanation(solver, first) - place_in_explanation(solver, second);
    return by_place ? by_place : first - second;
}

static bool explain(const struct search *search, Solver *solver, struct error *err)
{
    Queue rules;
    queue_init(&rules);
    solver_findallproblemrules(solver, 1, &rules);
    solv_sort(rules.elements, (size_t)rules.count, sizeof(Id), compare_rules, solver);
    struct map steps = {};
    for (int i = 0; i < rules.count; i++)
        add_rule_step(search, solver, rules.elements[i], &steps);
    queue_free(&rules);

    scoped_buf struct buf text = {};
    buf_add_text(&text, "no set of packages meets all of these:");
    for (size_t i = 0; i < MIN(steps.entries.len, MOST_STEPS); i++)
        describe_step(&text, steps.entries.items[i].value);
    if (steps.entries.len > MOST_STEPS)
        buf_printf(&text, "\n  - and %zu more", steps.entries.len - MOST_STEPS);
    return error_set(err, ERROR_RECIPE, "%s", text.data);
}

static bool solve(struct search *search, struct candidates *chosen, struct error *err)
{
    Solver *solver = solver_create(search->pool);
    bool solved = solver_solve(solver, &search->jobs) == 0 || explain(search, solver, err);
    *chosen = (struct candidates){};
    vec_each(candidate, &search->reached)
        if (solved && solver_get_decisionlevel(solver, (*candidate)->id) > 0)
            vec_push(search->arena, chosen, *candidate);
    solver_free(solver);
    return solved;
}

bool solver_choose(struct arena *arena, const struct problem *problem, struct candidates *chosen,
                   struct error *err)
{
    scoped_arena struct arena *scratch = arena_new();
    struct search search = {.arena = arena, .scratch = scratch, .problem = problem, .pool = pool_create()};
    search.repo = repo_create(search.pool, "candidates");
    pool_set_flag(search.pool, POOL_FLAG_FORBIDSELFCONFLICTS, false);
    queue_init(&search.jobs);

    bool solved = load(&search, err) && solve(&search, chosen, err);

    vec_each(candidate, &search.reached)
        (*candidate)->id = 0;
    vec_each(requirement, &search.requirements)
        (*requirement)->id = 0;
    queue_free(&search.jobs);
    pool_free(search.pool);
    return solved;
}
