#include "cli/command.h"

#include "base/text.h"
#include "build/open.h"
#include "inspect/cite.h"
#include "inspect/summary.h"
#include "inspect/why.h"
#include "ship/job.h"
#include "ship/place.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

/* Null if there is none that this release can read: it only adds detail. */
static const struct recipe *read_recipe(struct arena *arena, const struct contents *contents)
{
    scoped_error struct error unreadable = {};
    struct recipe *recipe = arena_make(arena, struct recipe);
    return contents->recipe.data && recipe_parse(arena, "recipe.json", contents->recipe, recipe, &unreadable)
               ? recipe
               : nullptr;
}

static struct strv name_packages(struct arena *arena, const struct packages *packages)
{
    struct strv names = {};
    vec_each(package, packages)
        vec_push(arena, &names,
                 text_printable(arena, arena_printf(arena, "%s %s", package->name, package->version)));
    return names;
}

static void print_why(struct arena *arena, const struct why *why)
{
    struct strv chain = name_packages(arena, &why->chain), needed_by = name_packages(arena, &why->needed_by);
    assert(chain.len > 0);
    printf("%s: %s\n", chain.items[0], text_printable(arena, why->reason));
    for (size_t i = 1; i < chain.len; i++)
        printf("%*sneeds %s\n", (int)(2 * i), "", chain.items[i]);
    if (needed_by.len > (chain.len > 1 ? 1 : 0))
        printf("All that need it: %s\n", strv_join(arena, &needed_by, ", "));
}

static json_t *why_to_json(struct arena *arena, const struct why *why)
{
    struct strv chain = name_packages(arena, &why->chain), needed_by = name_packages(arena, &why->needed_by);
    return json_pack("{s:s, s:s, s:s, s:o, s:o}", "name", why->package->name, "source", why->package->source,
                     "reason", why->reason, "chain", json_from_strv(&chain), "needed_by",
                     json_from_strv(&needed_by));
}

/* Several sources may have a package of that name. */
static bool show_why(struct arena *arena, const struct contents *contents, const char *name, bool as_json,
                     struct error *err)
{
    const struct recipe *recipe = read_recipe(arena, contents);
    json_t *answers = json_keep(arena, json_array());
    struct strv known = {};
    vec_each(package, &contents->lock->packages) {
        vec_push(arena, &known, package->name);
        if (!text_equal(why_name(arena, package->name), why_name(arena, name)))
            continue;
        struct why why = why_explain(arena, contents->lock, recipe, package);
        json_array_append_new(answers, why_to_json(arena, &why));
        if (!as_json)
            print_why(arena, &why);
    }
    if (!json_array_size(answers)) {
        const char *nearest = text_nearest(name, &known);
        error_set(err, ERROR_USAGE, "there is no package `%s` in it", name);
        return nearest && error_hint(err, "did you mean `%s`?", nearest);
    }
    if (as_json)
        json_print(answers);
    return true;
}

static bool show_citation(struct arena *arena, const struct contents *contents, bool as_json)
{
    const char *paragraph =
        text_printable(arena, cite_paragraph(arena, contents, read_recipe(arena, contents)));
    if (as_json)
        json_print(json_keep(arena, json_pack("{s:s}", "citation", paragraph)));
    else
        puts(paragraph);
    return true;
}

static bool show_job(struct context *ctx, const struct arguments *args, const struct contents *contents,
                     struct error *err)
{
    struct arena *arena = ctx->arena;
    if (!contents->image)
        return error_set(err, ERROR_USAGE, "a job needs an image, not only a lock");
    const char *place = arguments_value(args, "image"), *nodes = arguments_value(args, "nodes") ?: "1", *text;
    char *end;
    long count = strtol(nodes, &end, 10);
    if (*end || count < 1 || count > INT32_MAX)
        return error_set(err, ERROR_USAGE, "--nodes takes a number from 1 up, not `%s`", nodes);
    struct job job = {contents->image, &contents->lock->target, .engine = arguments_value(args, "engine"),
                      .nodes = (unsigned)count, .command = args->command};
    if (place && !place_check(arena, place, err))
        return false;
    if (place)
        strv_add(arena, &job.places, place);
    else
        job.places = places_of(ctx, args->operands.items[0], contents->image);
    if (arguments_has(args, "slurm") ? !job_for_slurm(arena, &job, &text, err)
                                     : !job_for_kubernetes(arena, &job, &text, err))
        return false;
    if (!arguments_has(args, "json")) {
        fputs(text, stdout);
        return true;
    }
    json_auto_t *result = json_pack("{s:s}", "job", text);
    if (!result)
        return error_set(err, ERROR_USAGE, "--json takes only commands and paths in UTF-8");
    json_print(result);
    return true;
}

static size_t count_given(const struct arguments *args, const char *const *names)
{
    size_t count = 0;
    for (; *names; names++)
        count += arguments_has(args, *names);
    return count;
}

static bool run_show(struct context *ctx, struct arguments *args, struct error *err)
{
    struct arena *arena = ctx->arena;
    bool as_json = arguments_has(args, "json");
    bool as_job = arguments_has(args, "slurm") || arguments_has(args, "kubernetes");
    if (count_given(args, (const char *[]){"why", "cite", "slurm", "kubernetes", nullptr}) > 1)
        return error_set(err, ERROR_USAGE, "choose one of --why, --cite, --slurm and --kubernetes");
    if (!as_job &&
        (args->command.len || count_given(args, (const char *[]){"image", "engine", "nodes", nullptr})))
        return error_set(err, ERROR_USAGE,
                         "--image, --engine, --nodes and a command are for --slurm and --kubernetes");
    struct contents contents;
    if (!open_contents(ctx, args->operands.items[0], &contents, err))
        return false;
    if (as_job)
        return contents_require_lock(&contents, "a job", err) && show_job(ctx, args, &contents, err);
    if (arguments_has(args, "why"))
        return contents_require_lock(&contents, "--why", err) &&
               show_why(arena, &contents, arguments_value(args, "why"), as_json, err);
    if (arguments_has(args, "cite"))
        return contents_require_lock(&contents, "--cite", err) && show_citation(arena, &contents, as_json);

    const json_t *summary = summary_make(arena, &contents);
    if (as_json)
        json_print(summary);
    else
        summary_print(arena, summary);
    return true;
}

const struct command show_command = {
    .name = "show",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .takes_command = true,
    .summary = "show what an image or a lock holds, and what it weighs",
    .options =
        (const struct option_spec[]){
            {"why", 0, "NAME", "say what brought this package in"},
            {"cite", 0, nullptr, "print the environment paragraph for a paper"},
            {"slurm", 0, nullptr, "print an sbatch script that checks each node and then runs the command"},
            {"kubernetes", 0, nullptr, "print the same as a Kubernetes Job"},
            {"image", 0, "PLACE", "where the job finds the image (default: where it was last pushed)"},
            {"engine", 0, "NAME", "for Slurm, pyxis or apptainer (default: by the place)"},
            {"nodes", 0, "N", "how many nodes the job takes (default: 1)"},
            {},
        },
    .run = run_show,
};
