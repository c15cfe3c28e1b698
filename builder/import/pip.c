/* pip's requirements, from a file of their own or from an environment's `pip:` list. */
#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "base/url.h"
#include "format/requirements.h"
#include "format/text_file.h"
#include "import/readers.h"
#include "recipe/outline.h"

#include <string.h>
#include <sys/stat.h>

enum {
    MOST_INCLUDED_FILES = 256,
    MOST_ENTRIES_SEARCHED = 50000
};

struct place {
    const struct source_file *file;
    size_t offset;
};

static bool refuse(struct import *import, struct place place, const char *problem, struct error *err)
{
    return import_refuse(import, place.file, place.offset, problem, err);
}

/* Absolute, with no "." or ".." in it. */
static const char *plain_path(struct arena *arena, const char *path)
{
    struct strv steps = strv_split(arena, file_absolute(arena, path), "/"), kept = {};
    vec_each(step, &steps)
        if (text_equal(*step, ".."))
            kept.len -= kept.len > 0;
        else if (!text_equal(*step, "."))
            vec_push(arena, &kept, *step);
    return arena_printf(arena, "/%s", strv_join(arena, &kept, "/"));
}

/* As a file saved on Windows may have it, with backslashes. */
static const char *beside(struct arena *arena, const struct source_file *file, const char *path)
{
    char *joined = arena_strdup(arena, path);
    for (char *at = joined; (at = strchr(at, '\\'));)
        *at = '/';
    return path_join(arena, path_parent(arena, file->path), joined);
}

const char *import_rebase(struct import *import, const struct source_file *file, const char *path)
{
    struct arena *arena = import->arena;
    if (*path == '/')
        return path;
    const char *recipe = path_join(arena, plain_path(arena, import->folder), "recipe.json");
    const char *relative = path_relative(arena, recipe + 1, plain_path(arena, beside(arena, file, path)) + 1);
    bool looks_like_path = text_matches_any(relative, (const char *const[]){".", "..", "../*", nullptr});
    return looks_like_path ? relative : arena_printf(arena, "./%s", relative);
}

static bool has_cuda_source(struct arena *arena, const char *folder, size_t *budget)
{
    scoped_error struct error unreadable = {};
    struct strv names = {};
    folder_list(arena, folder, &names, &unreadable);
    vec_each(name, &names) {
        const char *path = path_join(arena, folder, *name);
        struct stat status;
        if (**name == '.' || !*budget || lstat(path, &status) != 0)
            continue;
        --*budget;
        if (S_ISDIR(status.st_mode) ? has_cuda_source(arena, path, budget) : text_ends_with(*name, ".cu"))
            return true;
    }
    return false;
}

static bool is_project(struct arena *arena, const char *folder)
{
    return file_exists(path_join(arena, folder, "pyproject.toml")) ||
           file_exists(path_join(arena, folder, "setup.py"));
}

/* `option` is "-e " or "". */
static void add_local(struct import *import, const struct source_file *file, const char *option,
                      const char *typed)
{
    struct arena *arena = import->arena;
    const char *path = text_trim(arena, arena_copy(arena, typed, strcspn(typed, "[;#"))),
               *rest = typed + strlen(path);
    /* pip starts from the folder that it runs in, which for requirements/dev.txt is the one above. */
    const struct source_file above = {path_parent(arena, file->path)};
    if (!is_project(arena, beside(arena, file, path)) && is_project(arena, beside(arena, &above, path)))
        file = &above;
    const char *on_host = beside(arena, file, path), *rebased = import_rebase(import, file, path);
    vec_push(arena, &import->pip, arena_printf(arena, "%s%s%s", option, rebased, rest));
    if (text_ends_with(path, ".whl"))
        return;

    scoped_error struct error no_folder = {};
    struct strv names = {};
    size_t budget = MOST_ENTRIES_SEARCHED;
    if (has_cuda_source(arena, on_host, &budget)) {
        import_need_nvcc(import, arena_printf(arena, "`%s` has CUDA sources", rebased));
    } else if (!file_exists(on_host) || (folder_list(arena, on_host, &names, &no_folder) && !names.len)) {
        import_note(import,
                    "that `%s` is a submodule, as it is missing or empty: run `git submodule update --init "
                    "--recursive`",
                    rebased);
        import_need_nvcc(import, arena_printf(arena, "`%s` may have CUDA sources", rebased));
    }
}

static bool add_included(struct import *import, struct place place, const char *path, struct error *err)
{
    struct source_file included = {beside(import->arena, place.file, path)};
    if (strv_contains(&import->included, plain_path(import->arena, included.path)))
        return true;
    if (import->included.len >= MOST_INCLUDED_FILES)
        return refuse(import, place, "too many files are included", err);
    if (!text_file_read(import->arena, included.path, LIMIT_RECIPE_SIZE, &included.text, err))
        return refuse(import, place, arena_strdup(import->arena, err->cause), err);
    return import_tidy(import, &included, err) && import_requirements(import, &included, err);
}

static const char *without_scheme(const char *place)
{
    const char *path = text_after(place, "file:");
    return path && *path != '/' ? path : place;
}

static bool is_local(const char *place)
{
    return !url_has_scheme(place) &&
           !text_matches_any(place, (const char *const[]){"git+*", "git@*", "*@*:*", "file:*", nullptr});
}

static bool add_option(struct import *import, struct place place, const char *line, struct error *err)
{
    static const struct {
        char letter;
        const char *name;
    } with_paths[] = {{'c', "constraint"}, {'f', "find-links"}};
    struct arena *arena = import->arena;
    const char *value = requirement_option(arena, line, 'r', "requirement");
    if (value && is_local(without_scheme(value)))
        return add_included(import, place, without_scheme(value), err);
    value = requirement_option(arena, line, 'e', "editable");
    if (value && is_local(without_scheme(value))) {
        add_local(import, place.file, "-e ", without_scheme(value));
        return true;
    }
    for (size_t i = 0; i < ARRAY_LEN(with_paths); i++) {
        value = requirement_option(arena, line, with_paths[i].letter, with_paths[i].name);
        if (value && is_local(value))
            line =
                arena_printf(arena, "-%c %s", with_paths[i].letter, import_rebase(import, place.file, value));
    }
    if (text_equal(line, "--require-hashes"))
        import_leave_out(import, "`--require-hashes`: the lock records every file's hash");
    else
        vec_push(arena, &import->pip, line);
    return true;
}

/* What is wrong with what follows a project's name, or null. */
static const char *problem_after_name(const char *line)
{
    const char *at = line + strcspn(line, " [<>=!~@;(,#\"'");
    at += strspn(at, " ");
    if (*at == '[')
        at += strcspn(at, "]") + (strchr(at, ']') != nullptr);
    at += strspn(at, " ");
    if (at[0] == '=' && at[1] != '=')
        return "pip pins a version with `==`; a single `=` is conda's";
    return !*at || strchr("<>=!~@;(", *at) ? nullptr
                                           : "this is no requirement: one looks like `name` or `name==1.2`";
}

/* People write python==3.8 for any 3.8, which to conda is python=3.8. */
static const char *as_conda_spec(struct arena *arena, const char *line)
{
    const char *pin = strstr(line, "==");
    return pin ? arena_printf(arena, "%.*s%s", (int)(pin - line), line, pin + 1) : line;
}

static bool add_named(struct import *import, struct place place, const char *name, const char *line,
                      struct error *err)
{
    static const char *const unportable[] = {"pkg-resources", "pywin32", "pypiwin32",
                                             "pywinpty",      "appnope", nullptr};
    struct arena *arena = import->arena;
    if (problem_after_name(line))
        return refuse(import, place, problem_after_name(line), err);
    const char *hashes = strstr(line, " --hash"), *url = strstr(line, "file:///");
    if (hashes) {
        line = text_trim(arena, arena_copy(arena, line, (size_t)(hashes - line)));
        strv_add_unique(arena, &import->left_out, "`--hash` options: the lock records every file's hash");
    }
    line = import_without_v(arena, line);
    if (text_matches_any(name, (const char *const[]){"python", "cudatoolkit", "cudnn", nullptr}) &&
        !strpbrk(line, ";@[(")) {
        vec_push(arena, &import->conda, as_conda_spec(arena, line));
        import_note(import, "that `%s` is for conda, as pip cannot install it", line);
    } else if (text_matches_any(name, unportable) && !strchr(line, ';')) {
        import_leave_out(import, "`%s` is for another system", line);
    } else if (url && !file_exists(url_to_path(arena, arena_copy(arena, url, strcspn(url, " ;#"))))) {
        /* What `pip freeze` prints for a package that conda installed. */
        import_leave_out(import, "`%s` is a path on another machine; `%s` is asked for with no version", line,
                         name);
        vec_push(arena, &import->pip, name);
    } else {
        vec_push(arena, &import->pip, line);
    }
    return true;
}

/* A mark that came with pasting from a web page or a word processor. Paths may have any character. */
static bool check_characters(struct import *import, struct place place, const char *line, struct error *err)
{
    json_auto_t *encoded = json_string(line);
    if (!encoded)
        return refuse(import, place, "this is not UTF-8: save the file in that encoding", err);
    for (const char *at = line; *at && !strchr(line, '/'); at++) {
        const char *slip = (unsigned char)*at > 0x7f ? outline_common_slip(at) : nullptr;
        if (slip && strncmp(place.file->text + place.offset, line, (size_t)(at - line)) == 0)
            place.offset += (size_t)(at - line);
        if (slip)
            return refuse(import, place, slip, err);
    }
    if (*line == '"' || *line == '\'')
        return refuse(import, place, "remove the quotes: only a shell needs them", err);
    if (text_ends_with(line, ","))
        return refuse(import, place, "remove the comma at the end: each requirement has a line of its own",
                      err);
    return true;
}

bool import_requirement(struct import *import, const struct source_file *file, size_t offset,
                        const char *line, struct error *err)
{
    struct place place = {file, offset};
    const char *name = requirement_name(import->arena, line);
    if (strlen(line) > LIMIT_PATH_LENGTH && !strstr(line, "--hash"))
        return refuse(import, place, "this line is too long for a requirement", err);
    if (!check_characters(import, place, line, err))
        return false;
    if (*line == '-')
        return add_option(import, place, line, err);
    if (name)
        return add_named(import, place, name, line, err);
    if (!is_local(without_scheme(line)))
        vec_push(import->arena, &import->pip, line);
    else if (!strpbrk(line, "./\\"))
        return refuse(import, place, "this is no requirement, path or URL; a comment starts with `#`", err);
    else
        add_local(import, file, "", without_scheme(line));
    return true;
}

bool import_requirements(struct import *import, const struct source_file *file, struct error *err)
{
    vec_push(import->arena, &import->included, plain_path(import->arena, file->path));
    struct requirement_lines lines = requirements_split(import->arena, file->text);
    vec_each(line, &lines)
        if (!import_requirement(import, file, line->offset, line->text, err))
            return false;
    return true;
}

bool import_pip_table(struct import *import, const struct source_file *file, struct error *err)
{
    struct requirement_lines lines = requirements_split(import->arena, file->text);
    vec_each(line, &lines) {
        struct strv columns = strv_split(import->arena, line->text, " ");
        if (text_starts_with(line->text, "Package ") || text_starts_with(line->text, "---"))
            continue;
        const char *pinned = columns.len < 2
                                 ? line->text
                                 : arena_printf(import->arena, "%s==%s", columns.items[0], columns.items[1]);
        if (columns.len > 2)
            import_leave_out(import, "the folder that `%s` was installed from", pinned);
        if (!import_requirement(import, file, line->offset, pinned, err))
            return false;
    }
    return true;
}
