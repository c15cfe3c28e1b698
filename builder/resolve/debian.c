#include "resolve/debian.h"

#include "base/embedded.h"
#include "base/pack.h"
#include "base/text.h"
#include "resolve/apt/choose.h"

#include <string.h>

/* What a base is made of and where from, by images/apt.json. */
struct plan {
    const struct base_release *base;
    const json_t *archive, *release;
    const char *as_of; /* a snapshot's time, or null for the present */
    unsigned max_age;
    struct apt_request request;
};

bool debian_has_compiler(const struct catalog *catalog, const struct target *target)
{
    const struct base_release *base = catalog_base(catalog, target->base);
    const struct toolkit_release *toolkit = catalog_toolkit(catalog, target->toolkit);
    return base && toolkit && !text_equal(base->name, "slim") && strv_contains(&target->components, "nvcc") &&
           version_compare(base->gcc, toolkit->gcc) <= 0 &&
           (!toolkit->glibc_below || version_compare(base->glibc, toolkit->glibc_below) < 0);
}

/* The last second of a day such as "2024-05-20". */
static const char *end_of_day(struct arena *arena, const char *date)
{
    struct tm day = {.tm_hour = 23, .tm_min = 59, .tm_sec = 59};
    strptime(date, "%Y-%m-%d", &day);
    return apt_snapshot_time(arena, timegm(&day));
}

static const char *snapshot_for(struct context *ctx, const struct plan *plan, const char *as_of)
{
    const char *first = json_text(plan->release, "first_snapshot");
    if (strcmp(as_of, first) < 0) {
        ui_warn(ctx->ui, "%s has no snapshot as old as %s, so its packages are those of %s", plan->base->name,
                as_of, first);
        as_of = first;
    }
    const char *snapshot = end_of_day(ctx->arena, as_of);
    return strcmp(snapshot, apt_snapshot_time(ctx->arena, time(nullptr))) < 0 ? snapshot : nullptr;
}

/* A pin from before the recipe's base, architecture or date changed may no longer belong. */
static bool pin_fits(const struct plan *plan, const struct package *pin)
{
    const char *arch = json_text(pin->details, "architecture"),
               *snapshot = json_text(pin->details, "snapshot");
    return pin->kind == PACKAGE_DEB && text_equal(json_text(pin->details, "release"), plan->base->suite) &&
           (text_equal(arch, "all") || text_equal(arch, plan->request.arch)) &&
           (!plan->as_of || (snapshot && strcmp(snapshot, plan->as_of) <= 0));
}

static void add_listed(struct arena *arena, struct strv *names, const json_t *object, const char *key)
{
    strv_add_array(arena, names, json_strings(arena, object, key).items);
}

static void make_plan(struct context *ctx, const struct catalog *catalog, const struct recipe *recipe,
                      const struct target *target, struct plan *plan)
{
    struct arena *arena = ctx->arena;
    const json_t *table = embedded_json(arena, "apt.json");
    plan->archive = json_object_get(json_object_get(table, "archives"), plan->base->distribution);
    plan->release = json_object_get(json_object_get(table, "releases"), plan->base->suite);

    bool is_full = !text_equal(plan->base->name, "slim");
    const json_t *contents = json_object_get(table, is_full ? "full" : "slim");
    struct apt_request *request = &plan->request;
    *request = (struct apt_request){.release = plan->base->suite, .arch = target->arch, .essential = is_full};
    add_listed(arena, &request->base, contents, "packages");
    add_listed(arena, &request->absent, contents, "needed_only_by_scripts");
    if (is_full)
        add_listed(arena, &request->base, plan->release, "packages");
    if (debian_has_compiler(catalog, target))
        add_listed(arena, &request->base, contents, "compiler");
    vec_each(asked, &recipe->apt)
        strv_add(arena, &request->asked, text_lower(arena, *asked));
    if (is_full && recipe->as_of)
        plan->as_of = snapshot_for(ctx, plan, recipe->as_of);
}

static bool list_indexes(struct context *ctx, struct fetcher *fetcher, const struct plan *plan,
                         struct apt_indexes *indexes, struct error *err)
{
    struct strv components = json_strings(ctx->arena, plan->archive, "components");
    size_t i;
    const json_t *entry;
    json_array_foreach(json_object_get(plan->archive, "suites"), i, entry) {
        const struct apt_suite suite = {
            .distribution = plan->base->distribution,
            .source = json_text(entry, plan->request.arch),
            .name = arena_printf(ctx->arena, "%s%s", plan->base->suite, json_text(entry, "suffix")),
            .as_of = plan->as_of,
            .max_age = plan->max_age,
        };
        if (!apt_indexes_list(ctx, fetcher, &suite, &components, plan->request.arch, indexes, err))
            return false;
    }
    return true;
}

static void pack_packages(struct arena *arena, struct buf *out, const struct packages *packages)
{
    pack_number(out, packages->len);
    vec_each(package, packages) {
        const char *const texts[] = {package->source,     package->name,
                                     package->version,    package->path,
                                     package->sha256.hex, json_compact(arena, package->details)};
        for (size_t i = 0; i < ARRAY_LEN(texts); i++)
            pack_text(out, texts[i]);
        pack_number(out, package->size);
    }
}

static bool unpack_packages(struct arena *arena, struct bytes record, struct packages *out, struct error *err)
{
    struct unpack in = {record};
    for (size_t left = unpack_count(&in); left; left--) {
        struct package package = {.kind = PACKAGE_DEB, .build = ""};
        package.source = unpack_text(&in);
        package.name = unpack_text(&in);
        package.version = unpack_text(&in);
        package.path = unpack_text(&in);
        sha256_parse(unpack_text(&in), &package.sha256);
        if (!json_parse(arena, unpack_bytes(&in), "a cached answer", &package.details, err))
            return false;
        package.size = unpack_number(&in);
        vec_push(arena, out, package);
    }
    return true;
}

/* Of all that decides the answer. */
static struct sha256 answer_key(struct arena *arena, const struct apt_indexes *indexes,
                                const struct apt_request *request)
{
    scoped_buf struct buf inputs = {};
    buf_printf(&inputs, "answer " CUDABOX_VERSION " %s %s %d", request->release, request->arch,
               request->essential);
    vec_each(index, indexes)
        buf_printf(&inputs, " %s %s %s", index->source, index->release.snapshot, index->file.sha256.hex);
    pack_text(&inputs, text_shell_command(arena, &request->base));
    pack_text(&inputs, text_shell_command(arena, &request->asked));
    pack_text(&inputs, text_shell_command(arena, &request->absent));
    pack_packages(arena, &inputs, &request->pins);
    return sha256_of(buf_bytes(&inputs));
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct package *)a)->name, ((const struct package *)b)->name);
}

static bool solve(struct context *ctx, struct fetcher *fetcher, struct apt_indexes *indexes,
                  const struct apt_request *request, struct bytes *answer, struct error *err)
{
    /* The indexes take tens of megabytes, which the rest of a build should not have to carry. */
    scoped_arena struct arena *arena = arena_new();
    struct context brief = *ctx;
    brief.arena = arena;
    struct packages chosen = {};
    if (!apt_indexes_load(&brief, fetcher, indexes, err) ||
        !apt_choose(arena, indexes, request, &chosen, err))
        return false;
    vec_sort(&chosen, by_name);
    scoped_buf struct buf record = {};
    pack_packages(arena, &record, &chosen);
    *answer = buf_to_bytes(&record, ctx->arena);

    /* When the recipe next changes, this answer comes back as the pins. */
    struct apt_request pinned = *request;
    pinned.pins = chosen;
    struct sha256 key = answer_key(arena, indexes, request), next_key = answer_key(arena, indexes, &pinned);
    return cache_put(ctx->cache, "apt", &key, *answer, err) &&
           cache_put(ctx->cache, "apt", &next_key, *answer, err);
}

bool debian_resolve(struct context *ctx, struct fetcher *fetcher, const struct recipe *recipe,
                    const struct target *target, const struct packages *pins, unsigned max_age,
                    struct packages *out, struct error *err)
{
    const struct catalog *catalog = catalog_load(ctx->arena);
    struct plan plan = {catalog_base(catalog, target->base), .max_age = max_age};
    if (recipe->apt.len && (!plan.base || text_equal(plan.base->name, "slim"))) {
        error_set(err, ERROR_RECIPE, "`apt` needs a Debian or Ubuntu base, and `base` is `%s`", recipe->base);
        return error_hint(
            err, plan.base ? "leave `base` out, which then means debian:12"
                           : "install the packages in a `run` step, with that image's own package manager");
    }
    if (!plan.base)
        return true;
    struct apt_indexes indexes = {};
    make_plan(ctx, catalog, recipe, target, &plan);
    if (!list_indexes(ctx, fetcher, &plan, &indexes, err))
        return false;
    vec_each(pin, pins)
        if (pin_fits(&plan, pin))
            vec_push(ctx->arena, &plan.request.pins, *pin);

    struct sha256 key = answer_key(ctx->arena, &indexes, &plan.request);
    struct bytes answer;
    if (!cache_get(ctx->cache, "apt", &key, &answer) &&
        !solve(ctx, fetcher, &indexes, &plan.request, &answer, err))
        return error_context(err, "choosing the packages of the base `%s`", plan.base->name);
    return unpack_packages(ctx->arena, answer, out, err);
}
