#include "recipe/local.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

bool package_is_folder(const struct package *package)
{
    return package->kind == PACKAGE_PYTHON_SOURCE && !*package->sha256.hex;
}

bool folder_is_output(struct arena *arena, const char *folder)
{
    scoped_error struct error not_ours = {};
    const char *path = path_join(arena, folder, "report.json");
    struct stat status;
    json_t *report;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           json_read_file(arena, path, &report, &not_ours) && json_text(report, "image_id") &&
           json_text(report, "digest");
}

struct strv recipe_local_sources(struct arena *arena, const struct recipe *recipe, const struct lock *lock)
{
    struct strv sources = {};
    const char *destination;
    json_t *source;
    json_object_foreach(json_object_get(recipe->document, "files"), destination, source)
        strv_add_unique(arena, &sources, json_string_value(source));
    vec_each(package, &lock->packages)
        if (package_is_folder(package))
            strv_add_unique(arena, &sources, package->source);
    return sources;
}

bool recipe_local_path(struct arena *arena, const struct recipe *recipe, const char *typed, const char **out,
                       struct error *err)
{
    *out = recipe->copies ? map_get(recipe->copies, typed) : path_join(arena, recipe->folder, typed);
    if (*out)
        return true;
    error_set(err, ERROR_USAGE, "the recipe needs the local `%s`, of which there is no copy here",
              text_printable(arena, typed));
    return error_hint(err, "`verify --from FILE` takes it from a bundle, or from beside the recipe");
}

bool recipe_use_copies(struct arena *arena, struct recipe *recipe, const struct map *copies,
                       struct error *err)
{
    recipe->copies = copies;
    recipe->files = (struct map){};
    const char *destination, *copy;
    json_t *source;
    json_object_foreach(json_object_get(recipe->document, "files"), destination, source) {
        if (!recipe_local_path(arena, recipe, json_string_value(source), &copy, err))
            return false;
        map_put(arena, &recipe->files, path_in_image(arena, destination), copy);
    }
    return true;
}
