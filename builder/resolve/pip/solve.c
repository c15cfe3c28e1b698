#include "resolve/pip/solve.h"

#include "base/embedded.h"
#include "base/text.h"
#include "fetch/http.h"
#include "recipe/version.h"
#include "resolve/pip/installed.h"

#include <ctype.h>
#include <string.h>

enum {
    MOST_ROUNDS = 200
};

struct solving {
    struct arena *arena;
    const struct pip_problem *problem;
    const json_t *table;
    struct map installed;
    struct strv looked_up; /* of those, the ones whose extras only an index knows */
    struct strv released;  /* and the ones that a wheel may replace */
    struct uv_facts guesses;
    struct strv bans, reasons;
};

static struct uv_query next_query(const struct solving *self)
{
    struct arena *arena = self->arena;
    const struct uv_query *asked = &self->problem->query;
    struct uv_query query = {
        .specs = asked->specs, .options = asked->options, .preferences = asked->preferences};
    strv_add_array(arena, &query.constraints, asked->constraints.items);
    strv_add_array(arena, &query.constraints, self->bans.items);
    vec_each(fact, &asked->facts)
        vec_push(arena, &query.facts, *fact);
    vec_each(fact, &self->guesses)
        vec_push(arena, &query.facts, *fact);
    map_each(entry, &self->installed) {
        const char *version = installed_version(arena, entry->value);
        if (strv_contains(&self->released, entry->key))
            continue;
        if (strv_contains(&self->looked_up, entry->key))
            strv_add(arena, &query.constraints, arena_printf(arena, "%s==%s", entry->key, version));
        else
            vec_push(arena, &query.facts, (struct uv_fact){entry->key, version, .is_fixed = true});
    }
    return query;
}

/* For "cu12", "cu118" or "cuda12x" the major version, and otherwise 0. */
static unsigned tagged_cuda(const char *word)
{
    const char *digits = text_after(word, "cuda") ?: text_after(word, "cu");
    if (!digits || !isdigit((unsigned char)digits[0]) || !isdigit((unsigned char)digits[1]))
        return 0;
    return digits[0] > '6' ? digits[0] - '0' : (digits[0] - '0') * 10 + digits[1] - '0';
}

/* False if it was banned already. */
static bool ban(struct solving *self, const struct package *package, const char *range, const char *purpose)
{
    const char *constraint = arena_printf(self->arena, "%s%s", package->name, range);
    if (strv_contains(&self->bans, constraint))
        return false;
    strv_add(self->arena, &self->bans, constraint);
    strv_add(self->arena, &self->reasons,
             arena_printf(self->arena, "%s %s is for %s", package->name, package->version, purpose));
    return true;
}

static bool ban_other_cuda(struct solving *self, const struct package *package, const char *range,
                           unsigned cuda)
{
    return cuda && cuda != self->problem->cuda &&
           ban(self, package, range, arena_printf(self->arena, "CUDA %u", cuda));
}

/* By a local version or a place, as in "torch==2.1+cpu" or "/whl/cpu". A name such as py-cpuinfo asks for
 * nothing. */
static bool asks_for_device(const struct pip_requirements *requirements, const char *device)
{
    vec_each(line, &requirements->lines)
        if (strstr(*line + strcspn(*line, "+/"), device))
            return true;
    return false;
}

/* A wheel tells its CUDA by its name or its local version, or else images/pip.json does. */
static bool ban_if_unfit(struct solving *self, const struct package *package)
{
    static const char *const other_devices[] = {"cpu", "rocm", "xpu"};
    struct arena *arena = self->arena;
    struct strv words = strv_split(arena, package->name, "-");
    for (size_t i = 1; i < words.len; i++)
        if (tagged_cuda(words.items[i]))
            return ban_other_cuda(self, package, "<0", tagged_cuda(words.items[i]));
    struct strv libraries = json_strings(arena, self->table, "cuda_libraries");
    if (strv_contains(&libraries, package->name))
        return ban_other_cuda(self, package, arena_printf(arena, "==%u.*", self->problem->cuda),
                              version_field(package->version, 0));

    const char *local = strchr(package->version, '+'),
               *others = arena_printf(arena, "!=%s", package->version);
    if (!local) {
        const json_t *bundled = json_object_get(json_object_get(self->table, "bundled_cuda"), package->name);
        return bundled && version_compare(package->version, json_text(bundled, "below")) < 0 &&
               ban_other_cuda(self, package, others, (unsigned)json_number(bundled, "cuda"));
    }
    for (size_t i = 0; i < ARRAY_LEN(other_devices); i++)
        if (strstr(local, other_devices[i]))
            return !asks_for_device(self->problem->uv->requirements, other_devices[i]) &&
                   ban(self, package, others, other_devices[i]);
    return ban_other_cuda(self, package, others, tagged_cuda(strstr(local, "cu") ?: ""));
}

static bool is_kept_from_conda(const struct solving *self, const char *name)
{
    return map_get(&self->installed, name) && !strv_contains(&self->released, name);
}

/* Whether the answer has taught something, so that uv must be asked again. */
static bool learn(struct solving *self, const struct uv_answer *answer)
{
    bool learnt = answer->unreadable.name;
    if (learnt)
        vec_push(self->arena, &self->guesses, answer->unreadable);
    vec_each(name, &answer->lacking_extras)
        if (is_kept_from_conda(self, *name) && !strv_contains(&self->looked_up, *name)) {
            strv_add(self->arena, &self->looked_up, *name);
            learnt = true;
        }
    vec_each(package, &answer->packages)
        if (package->source && !is_kept_from_conda(self, package->name))
            learnt |= ban_if_unfit(self, package);
    return learnt;
}

static struct strv conda_names_in(const struct solving *self, const char *explanation)
{
    struct strv names = {}, words = strv_split(self->arena, explanation, " \n,.<>=!~[{`");
    vec_each(word, &words)
        if (is_kept_from_conda(self, *word))
            strv_add_unique(self->arena, &names, *word);
    return names;
}

/* pip and its tools come with every Python, unasked. */
static bool release_blamed(struct solving *self, const struct error *conflict)
{
    struct strv blamed = conda_names_in(self, conflict->cause);
    struct strv replaceable = json_strings(self->arena, self->table, "replaceable");
    size_t before = self->released.len;
    vec_each(name, &blamed)
        if (self->problem->is_for_build || strv_contains(&replaceable, *name))
            strv_add(self->arena, &self->released, *name);
    return self->released.len > before;
}

static bool hint_at_conflict(const struct solving *self, struct error *err)
{
    struct arena *arena = self->arena;
    struct strv blamed = conda_names_in(self, err->cause);
    const struct package *installed = blamed.len ? map_get(&self->installed, blamed.items[0]) : nullptr;
    if (self->reasons.len) {
        struct strv first = {self->reasons.items, MIN(self->reasons.len, 3)};
        return error_hint(
            err,
            "the toolkit is CUDA %u, but %s: change `toolkit` and `driver`, or ask for a build for CUDA %u",
            self->problem->cuda, strv_join(arena, &first, ", "), self->problem->cuda);
    }
    if (installed)
        return error_hint(
            err, "conda installs %s %s, and `pip` never replaces it: ask for a version that fits in `conda`",
            installed->name, installed->version);
    return error_hint(err, "this is for Python %s and glibc %s; to try another Python, name it in `conda`",
                      self->problem->uv->python->version, self->problem->uv->glibc);
}

bool pip_solve(const struct pip_problem *problem, struct pip_solution *out, struct error *err)
{
    struct arena *arena = problem->uv->ctx->arena;
    struct solving self = {arena, problem, embedded_json(arena, "pip.json"),
                           installed_by_conda(arena, problem->conda)};
    *out = (struct pip_solution){};
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        struct uv_query query = next_query(&self);
        struct uv_answer answer;
        out->minded_cuda = self.bans.len;
        if (!uv_resolve(problem->uv, &query, &answer, err)) {
            if (err->kind != ERROR_RECIPE || !text_starts_with(err->cause, UV_CONFLICT))
                return false;
            if (!release_blamed(&self, err))
                return hint_at_conflict(&self, err);
            error_clear(err);
        } else if (!learn(&self, &answer)) {
            vec_each(package, &answer.packages)
                if (!is_kept_from_conda(&self, package->name))
                    vec_push(arena, &out->packages, *package);
            return true;
        }
    }
    error_set(err, ERROR_RECIPE, "%d tries found no Python packages that fit", MOST_ROUNDS);
    return error_hint(err, "give lower bounds for the versions in `pip`");
}

struct completion {
    struct fetcher *fetcher;
    struct package *package;
};

static bool find_size(void *argument, struct error *err)
{
    const struct completion *job = argument;
    return fetch_size(job->fetcher, job->package->source, job->package->path, &job->package->size, err);
}

static void take_from_pin(const struct packages *pins, struct package *package)
{
    vec_each(pin, pins)
        if (*package->path && text_equal(pin->path, package->path) &&
            text_equal(pin->source, package->source)) {
            package->sha256 = pin->sha256;
            package->size = pin->size;
        }
}

bool pip_complete(const struct uv *uv, const struct packages *pins, struct packages *packages,
                  struct error *err)
{
    vec_each(package, packages) {
        struct download download = {package->source, package->path};
        take_from_pin(pins, package);
        if (!package->source || *package->sha256.hex)
            continue;
        if (!fetch_unpinned(uv->fetcher, &download, err))
            return false;
        package->sha256 = download.sha256;
        package->size = download.size;
    }
    scoped_arena struct arena *arena = arena_new();
    struct pool *network = pool_new(arena, HTTP_PARALLEL);
    vec_each(package, packages)
        if (package->source && !package->size && !uv->ctx->offline)
            pool_submit(
                network, 0, find_size,
                arena_copy(arena, &(struct completion){uv->fetcher, package}, sizeof(struct completion)));
    return pool_wait(network, err);
}

void pip_prefer(struct arena *arena, const struct packages *packages, struct strv *out)
{
    vec_each(package, packages)
        if (package->kind >= PACKAGE_WHEEL && package->source)
            strv_add(arena, out, arena_printf(arena, "%s==%s", package->name, package->version));
}
