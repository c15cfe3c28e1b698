#include "base/limits.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/url.h"
#include "format/requirements.h"
#include "format/text_file.h"
#include "import/readers.h"

#include <string.h>
#include <time.h>

void import_say(struct import *import, struct strv *sentences, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    scoped_free char *sentence = memory_vprintf(format, args);
    va_end(args);
    vec_push(import->arena, sentences, url_scrub(import->arena, sentence));
}

static bool has_line(struct arena *arena, const char *text, const char *const *patterns)
{
    struct requirement_lines lines = requirements_split(arena, text);
    vec_each(line, &lines)
        if (text_matches_any(text_lower(arena, line->text), patterns))
            return true;
    return false;
}

/* By content, because people name these files freely. */
static bool read_by_kind(struct import *import, const struct source_file *file, struct error *err)
{
    static const char *const others[] = {"*.toml", "*.py",        "*.cfg",        "*.json",  "*.def",
                                         "*.lock", "*-lock.y*ml", "*dockerfile*", "pipfile", nullptr};
    struct arena *arena = import->arena;
    const char *name = text_lower(arena, path_name(file->path));
    if (has_line(arena, file->text, (const char *const[]){"@explicit", nullptr}) ||
        strstr(file->text, "conda create --name <env> --file") ||
        strstr(file->text, "# packages in environment"))
        return import_conda_list(import, file, err);
    if (text_matches_any(name, others)) {
        error_record(err, ERROR_USAGE, "`init` cannot read a file like `%s`", file->path);
        return error_hint(
            err, "it takes an environment.yml, the output of `conda env export` or `conda list --explicit`, "
                 "a requirements.txt, or a tag of nvidia/cuda");
    }
    if (text_matches_any(name, (const char *const[]){"*.yml", "*.yaml", nullptr}) ||
        has_line(arena, file->text, (const char *const[]){"dependencies:*", nullptr}))
        return import_environment(import, file, err);
    if (has_line(arena, file->text, (const char *const[]){"package * version*", nullptr}))
        return import_pip_table(import, file, err);
    return import_requirements(import, file, err);
}

bool import_text(struct import *import, const struct source_file *file, struct error *err)
{
    struct source_file tidied = *file;
    if (!import_tidy(import, &tidied, err) || !read_by_kind(import, &tidied, err))
        return false;
    if (!import->conda.len && !import->pip.len)
        return error_set(err, ERROR_RECIPE, "`%s` names no package", file->path);
    import_infer(import);
    import_finish_conda(import);
    return true;
}

bool import_file(struct import *import, const char *path, struct error *err)
{
    struct source_file file = {path};
    return text_file_read(import->arena, path, LIMIT_RECIPE_SIZE, &file.text, err) &&
           import_text(import, &file, err);
}

const char *import_git_date(struct arena *arena, const char *path)
{
    const char *folder = path_parent(arena, path);
    const char *const argv[] = {"git",
                                "-C",
                                folder,
                                "--literal-pathspecs",
                                "log",
                                "-1",
                                "--no-show-signature",
                                "--format=%ct",
                                "--",
                                path_name(path),
                                nullptr};
    scoped_error struct error untracked = {};
    const char *output;
    if (!process_run(arena, &(struct process){argv}, &output, &untracked))
        return nullptr;
    time_t seconds = strtoll(output, nullptr, 10);
    struct tm day;
    if (seconds <= 0 || !gmtime_r(&seconds, &day))
        return nullptr;
    return arena_printf(arena, "%04d-%02d-%02d", day.tm_year + 1900, day.tm_mon + 1, day.tm_mday);
}

static json_t *list_or_none(const struct strv *list)
{
    return list->len ? json_from_strv(list) : nullptr;
}

json_t *import_recipe(const struct import *import)
{
    json_t *cudnn = text_equal(import->cudnn, "") ? json_true() : json_string(import->cudnn);
    return json_keep(
        import->arena,
        memory_check(json_pack(
            "{ss* ss* ss* ss* so* so* ss* so* ss* ss* so* so* so* so*}", "name", import->name, "arch",
            text_equal(import->arch, "amd64") ? nullptr : import->arch, "driver", import->driver, "toolkit",
            import->toolkit, "cudnn", cudnn, "gpus", list_or_none(&import->gpus), "flavor", import->flavor,
            "components", list_or_none(&import->components), "base", import->base, "as_of", import->as_of,
            "channels", list_or_none(&import->channels), "conda", list_or_none(&import->conda), "pip",
            list_or_none(&import->pip), "env",
            import->env.entries.len ? json_from_map(&import->env) : nullptr)));
}
