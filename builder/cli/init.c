#include "cli/command.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/on.h"
#include "import/import.h"
#include "recipe/target.h"

#include <stdio.h>
#include <sys/stat.h>

static bool refuse_to_overwrite(const char *path, struct error *err)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    error_record(err, ERROR_USAGE, "`%s` exists, and `init` overwrites nothing", path);
    return error_hint(err, "name another file with -o, or print the recipe with `-o -`");
}

static bool settle_date(struct import *import, const char *file, struct error *err)
{
    const char *date = file ? import_git_date(import->arena, file) : nullptr;
    if (text_equal(import->as_of, "git")) {
        import->as_of = date;
        return date || error_set(err, ERROR_USAGE, "--as-of git needs a file that git has a commit for");
    }
    if (date && !import->as_of)
        vec_push(import->arena, &import->notes,
                 arena_printf(import->arena,
                              "git dates this file %s: to use nothing newer, add \"as_of\": \"%s\"", date,
                              date));
    return true;
}

/* With a file or tag, a host counts only if --on names it. */
static bool read_host(struct context *ctx, const struct arguments *args, struct import *import,
                      struct error *err)
{
    json_t *survey;
    if (args->operands.len && !arguments_has(args, "on") && !arguments_has(args, "srun"))
        return true;
    if (!on_survey(ctx, args, &survey, err))
        return false;
    struct host host = host_from_json(ctx->arena, survey);
    import_host(import, &host);
    return true;
}

static bool read_source(struct import *import, const char *source, struct error *err)
{
    if (source && (file_exists(source) || !import_is_tag(source))) {
        if (import_file(import, source, err))
            return settle_date(import, source, err);
        err->kind = ERROR_RECIPE;
        return false;
    }
    return (!source || import_tag(import, source, err)) && settle_date(import, nullptr, err);
}

/* A recipe that the tables refuse is still written: it is the user's starting point. */
static void warn_if_refused(struct context *ctx, const struct recipe *recipe)
{
    scoped_error struct error refusal = {};
    struct target_choices choices;
    if (!target_choices(catalog_load(ctx->arena), recipe, &choices, &refusal))
        ui_warn(ctx->ui, "this recipe will not build as it is: %s%s%s", refusal.cause,
                refusal.hint ? "; " : "", refusal.hint ? refusal.hint : "");
}

static void report(struct context *ctx, const struct import *import, const struct recipe *recipe)
{
    vec_each(note, &import->notes)
        ui_step(ctx->ui, "Inferred", "%s", *note);
    vec_each(item, &import->left_out)
        ui_warn(ctx->ui, "not carried over: %s", *item);
    warn_if_refused(ctx, recipe);
}

static bool run_init(struct context *ctx, struct arguments *args, struct error *err)
{
    struct arena *arena = ctx->arena;
    const char *output = arguments_value(args, "output");
    bool to_stdout = text_equal(output, "-");
    const char *path = output && !to_stdout ? output : "recipe.json";
    struct import import = {arena, path_parent(arena, path), .driver = arguments_value(args, "driver"),
                            .as_of = arguments_value(args, "as-of"), .gpus = arguments_values(args, "gpu")};
    if (!to_stdout && !refuse_to_overwrite(path, err))
        return false;
    if (!read_host(ctx, args, &import, err) ||
        !read_source(&import, args->operands.len ? args->operands.items[0] : nullptr, err))
        return false;

    const char *text = json_pretty(arena, import_recipe(&import));
    struct recipe recipe;
    if (!recipe_parse(arena, path, text_bytes(text), &recipe, err))
        return error_context(err, "checking the new recipe, which was not written");
    if (!to_stdout && !file_write(path, text_bytes(text), 0666, err))
        return false;
    report(ctx, &import, &recipe);

    if (arguments_has(args, "json"))
        json_print(json_keep(arena, json_pack("{ss? sO so so}", "path", to_stdout ? nullptr : path, "recipe",
                                              recipe.document, "notes", json_from_strv(&import.notes),
                                              "left_out", json_from_strv(&import.left_out))));
    else if (to_stdout)
        fputs(text, stdout);
    else
        printf("Wrote %s. Next: cudabox build %s\n", path, text_shell_quote(arena, path));
    return true;
}

const struct command init_command = {
    .name = "init",
    .operands = "[FILE|TAG]",
    .most_operands = 1,
    .summary = "write a recipe from this host, an environment.yml, a requirements.txt or an nvidia/cuda tag",
    .options =
        (const struct option_spec[]){
            {"output", 'o', "RECIPE", "where to write it, or - for stdout (default: recipe.json)"},
            {"driver", 0, "V", "the oldest driver that the image must run on"},
            {"gpu", 0, "G", "a GPU that it must run on; may be repeated"},
            {"as-of", 0, "DATE", "use nothing published after DATE; `git` for the day of FILE's last commit"},
            ON_OPTIONS,
            {},
        },
    .run = run_init,
};
