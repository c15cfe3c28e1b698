#include "recipe/keys.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "recipe/recipe.h"

#include <string.h>
#include <strings.h>
#include <time.h>

enum {
    LONGEST_NAME = 200,
    MOST_CHOICES_LISTED = 30,
    OLDEST_DRIVER_BRANCH = 300
};

const char *const recipe_components[] = {
    "cublas", "cufft", "curand",    "cusolver",       "cusparse",       "npp",
    "nvjpeg", "nvrtc", "nvtx",      "cupti",          "nccl",           "rdma",
    "nvcc",   "gdb",   "sanitizer", "nsight-compute", "nsight-systems", nullptr,
};

#define refuse(reading, item, ...)                                                                           \
    (outline_record_error((reading)->outline, (item)->offset, (reading)->err, __VA_ARGS__), nullptr)

bool key_refuse_unknown(const struct reading *reading, size_t offset, const char *what, const char *typed,
                        const struct strv *known)
{
    outline_record_error(reading->outline, offset, reading->err, "unknown %s `%s`", what, typed);
    const char *nearest = text_nearest(typed, known);
    if (nearest)
        return error_hint(reading->err, "did you mean `%s`?", nearest);
    if (known->len <= MOST_CHOICES_LISTED)
        return error_hint(reading->err, "the known ones are %s", strv_join(reading->arena, known, ", "));
    return false;
}

/* One line of text, without the space around it. */
static const char *line_of(const struct reading *reading, const struct item *item)
{
    if (!json_is_string(item->value) && !json_is_number(item->value))
        return refuse(reading, item, "`%s` takes a string here", reading->key);
    const char *line = text_trim(reading->arena, item->text);
    if (!*line)
        return refuse(reading, item, "`%s` cannot have an empty string", reading->key);
    if (text_has_control(line))
        return refuse(reading, item, "`%s` cannot have a line break or another control character",
                      reading->key);
    return line;
}

static json_t *read_line(const struct reading *reading, const struct item *item)
{
    return json_string(line_of(reading, item));
}

static json_t *read_flag(const struct reading *reading, const struct item *item)
{
    bool is_true = item->text && strcasecmp(item->text, "true") == 0;
    if (!is_true && !(item->text && strcasecmp(item->text, "false") == 0))
        return refuse(reading, item, "`%s` is true or false", reading->key);
    return json_boolean(is_true);
}

static json_t *read_choice(const struct reading *reading, const struct item *item, const char *what,
                           const char *const *choices)
{
    const char *typed = line_of(reading, item);
    if (!typed)
        return nullptr;
    struct strv known = {};
    strv_add_array(reading->arena, &known, choices);
    vec_each(choice, &known)
        if (strcasecmp(*choice, typed) == 0)
            return json_string(*choice);
    key_refuse_unknown(reading, item->offset, what, typed, &known);
    return nullptr;
}

static json_t *read_toolkit_from(const struct reading *reading, const struct item *item)
{
    return read_choice(reading, item, "source", (const char *const[]){"conda-forge", "nvidia", nullptr});
}

static json_t *read_flavor(const struct reading *reading, const struct item *item)
{
    return read_choice(reading, item, "flavor", (const char *const[]){"base", "runtime", "devel", nullptr});
}

static json_t *read_arch(const struct reading *reading, const struct item *item)
{
    if (item->text && strcasecmp(item->text, "x86_64") == 0)
        return json_string("amd64");
    if (item->text && strcasecmp(item->text, "aarch64") == 0)
        return json_string("arm64");
    return read_choice(reading, item, "architecture", (const char *const[]){"amd64", "arm64", nullptr});
}

static json_t *read_component(const struct reading *reading, const struct item *item)
{
    json_t *component = read_choice(reading, item, "component", recipe_components);
    if (!component && item->text && strcasecmp(item->text, "cudnn") == 0)
        error_record_hint(reading->err, "cuDNN has a key of its own: \"cudnn\": true");
    return component;
}

static json_t *read_base(const struct reading *reading, const struct item *item)
{
    const char *typed = line_of(reading, item);
    if (!typed || text_matches_any(typed, (const char *const[]){"docker://?*", "oci:?*", nullptr}))
        return json_string(typed);
    struct strv names = {};
    vec_each(base, &reading->catalog->bases)
        vec_push(reading->arena, &names, base->name);
    json_t *name = read_choice(reading, item, "base", names.items);
    if (!name)
        error_record_hint(reading->err, "a base is %s, or any image as docker://%s or oci:DIR",
                          strv_join(reading->arena, &names, ", "), strchr(typed, ' ') ? "REF" : typed);
    return name;
}

bool key_is_safe_name(const char *name)
{
    return *name && *name != '.' && *name != '-' && strlen(name) <= LONGEST_NAME && !strpbrk(name, "/\\") &&
           !text_has_control(name);
}

static json_t *read_name(const struct reading *reading, const struct item *item)
{
    const char *name = line_of(reading, item);
    if (name && !key_is_safe_name(name))
        return refuse(reading, item,
                      "`name` names a folder: it has at most %d bytes, no slash, and no `.` or `-` in front",
                      LONGEST_NAME);
    return json_string(name);
}

/* "v12.4", "R535", "12.x" and "12.4.*" are all ways to write a version or a prefix of one. */
static const char *version_of(const struct reading *reading, const struct item *item, const char *example)
{
    const char *typed = line_of(reading, item);
    if (!typed)
        return nullptr;
    char *version = text_lower(reading->arena, typed + (strchr("vVrR", *typed) != nullptr));
    if (text_ends_with(version, ".x") || text_ends_with(version, ".*"))
        version[strlen(version) - 2] = '\0';
    if (!version_is_valid(version))
        return refuse(reading, item, "`%s` is no version: `%s` takes one such as %s", typed, reading->key,
                      example);
    return version;
}

static json_t *read_driver(const struct reading *reading, const struct item *item)
{
    const char *version = version_of(reading, item, "\"535\" or \"535.104.05\"");
    if (!version || version_field(version, 0) >= OLDEST_DRIVER_BRANCH)
        return json_string(version);
    outline_record_error(reading->outline, item->offset, reading->err, "there is no driver %s", version);
    error_record_hint(reading->err, "`driver` takes nvidia-smi's \"Driver Version\", such as \"535\"; "
                                    "a CUDA version goes in `toolkit`");
    return nullptr;
}

bool key_names_file(const char *value)
{
    static const char *const files[] = {"*/*",   "*.run",  "*_linux*", "*.tar", "*.tar.*",
                                        "*.tgz", "*.json", "*.zip",    "*.exe", nullptr};
    return text_matches_any(value, files);
}

static json_t *read_toolkit(const struct reading *reading, const struct item *item)
{
    if (item->text && key_names_file(item->text))
        return read_line(reading, item);
    return json_string(version_of(reading, item, "\"12.4\", or the path of a runfile"));
}

static json_t *read_cudnn(const struct reading *reading, const struct item *item)
{
    if (item->text && (strcasecmp(item->text, "true") == 0 || strcasecmp(item->text, "false") == 0))
        return read_flag(reading, item);
    if (item->text && key_names_file(item->text))
        return read_line(reading, item);
    const char *version = version_of(reading, item, "\"9\" or \"8.9\", or true, or the path of an archive");
    if (!version || !json_is_real(item->value))
        return json_string(version);

    /* 9.1 and 9.10 are one number, and any tool that rewrites JSON turns the second into the first. */
    const char *newest = reading->catalog->newest_cudnn;
    unsigned major = version_field(version, 0), minor = version_field(version, 1);
    unsigned digit = minor % 10 == 0 ? minor / 10 : minor;
    if (major != version_field(newest, 0) || digit == 0 || digit * 10 > version_field(newest, 1))
        return json_string(version);
    outline_record_error(reading->outline, item->offset, reading->err,
                         "as a number, this could mean cuDNN %u.%u or %u.%u0", major, digit, major, digit);
    error_record_hint(reading->err, "put it in quotes: \"cudnn\": \"%s\"", version);
    return nullptr;
}

static json_t *read_gpu(const struct reading *reading, const struct item *item)
{
    const char *typed = line_of(reading, item);
    const char *name = typed ? catalog_gpu_name(reading->catalog, typed) : nullptr;
    if (name || !typed)
        return json_string(name);
    struct strv products = catalog_all_products(reading->catalog);
    key_refuse_unknown(reading, item->offset, "GPU", typed, &products);
    const char *guess = reading->err->hint;
    error_record_hint(reading->err,
                      "%s%sany GPU can be given by its compute capability, such as \"9.0\": see "
                      "`nvidia-smi --query-gpu=compute_cap --format=csv`",
                      guess ? guess : "", guess ? " Also, " : "");
    return nullptr;
}

static json_t *read_date(const struct reading *reading, const struct item *item)
{
    const char *typed = line_of(reading, item);
    if (!typed)
        return nullptr;
    struct tm date = {};
    const char *end = strptime(typed, "%Y-%m-%d", &date);
    end = end ? end : strptime(typed, "%Y/%m/%d", &date);
    int day = date.tm_mday;
    if (!end || *end || timegm(&date) < 0 || date.tm_mday != day)
        return refuse(reading, item, "`%s` is no date: `as_of` takes one such as \"2022-08-22\"", typed);
    return json_sprintf("%04d-%02d-%02d", date.tm_year + 1900, date.tm_mon + 1, day);
}

static json_t *read_workdir(const struct reading *reading, const struct item *item)
{
    const char *typed = line_of(reading, item);
    if (!typed)
        return nullptr;
    const char *path = path_in_image(reading->arena, typed);
    if (*typed != '/' || !path || strlen(path) > LIMIT_PATH_LENGTH)
        return refuse(reading, item, "`workdir` is an absolute path with no `..`, such as \"/app\"");
    return json_sprintf("/%s", path);
}

/* Any scalar, exactly as it is. */
static json_t *read_literal(const struct reading *reading, const struct item *item)
{
    if (!item->text || json_is_null(item->value))
        return refuse(reading, item, "`%s` takes a string here", reading->key);
    return json_string(item->text);
}

static json_t *read_argv(const struct reading *reading, const struct item *item)
{
    if (!json_is_array(item->value))
        return refuse(reading, item, "`%s` is a list of words, such as [\"python\", \"train.py\"]",
                      reading->key);
    return key_read_list(reading, item, read_literal);
}

json_t *key_read_list(const struct reading *reading, const struct item *item, key_reader *read)
{
    json_auto_t *list = json_array();
    struct items lone = {(struct item *)item, 1, 1};
    vec_each(element, json_is_array(item->value) ? &item->children : &lone)
        if (json_array_append_new(list, read(reading, element)) != 0)
            return nullptr;
    return json_incref(list);
}

/* `name_of` gives a member's canonical name, or null if it breaks `rule`. */
static json_t *read_object(const struct reading *reading, const struct item *item,
                           const char *(*name_of)(struct arena *, const char *), const char *rule,
                           key_reader *read)
{
    if (!json_is_object(item->value))
        return refuse(reading, item, "`%s` is an object: {\"…\": \"…\"}", reading->key);
    json_auto_t *object = json_object();
    vec_each(member, &item->children) {
        const char *name = text_has_control(member->key) ? nullptr : name_of(reading->arena, member->key);
        if (!name || json_object_get(object, name)) {
            outline_record_error(reading->outline, member->key_offset, reading->err, "%s",
                                 name ? "this is given twice" : rule);
            return nullptr;
        }
        if (json_object_set_new(object, name, read(reading, member)) != 0)
            return nullptr;
    }
    return json_incref(object);
}

static const char *file_name_of(struct arena *arena, const char *key)
{
    const char *path = path_in_image(arena, key);
    return *key == '/' && path && strlen(path) <= LIMIT_PATH_LENGTH ? arena_printf(arena, "/%s", path)
                                                                    : nullptr;
}

static const char *variable_name_of(struct arena *arena, const char *key)
{
    return text_is_identifier(key) ? arena_strdup(arena, key) : nullptr;
}

static const char *label_name_of(struct arena *arena, const char *key)
{
    return *key ? arena_strdup(arena, key) : nullptr;
}

/* As under Docker's COPY, a key that ends with a slash is the folder that a file goes into. */
static void name_file_in_folder(const struct reading *reading, struct item *member)
{
    struct arena *arena = reading->arena;
    const char *source = json_string_value(member->value);
    struct stat status;
    if (source && member->key && text_ends_with(member->key, "/") &&
        stat(path_join(arena, path_parent(arena, reading->outline->name), source), &status) == 0 &&
        S_ISREG(status.st_mode))
        member->key = path_join(arena, member->key, path_name(source));
}

static json_t *read_files(const struct reading *reading, const struct item *item)
{
    vec_each(member, &item->children)
        name_file_in_folder(reading, member);
    return read_object(
        reading, item, file_name_of,
        "each key of `files` is an absolute path in the image, with no `..`, as in {\"/app\": \".\"}",
        read_line);
}

static json_t *read_env(const struct reading *reading, const struct item *item)
{
    return read_object(reading, item, variable_name_of,
                       "a variable's name has only letters, digits and `_`, and no digit in front",
                       read_literal);
}

static json_t *read_labels(const struct reading *reading, const struct item *item)
{
    return read_object(reading, item, label_name_of, "a label needs a name", read_literal);
}

static json_t *read_step(const struct reading *reading, const struct item *item)
{
    if (json_is_string(item->value))
        return read_literal(reading, item);
    const struct item *sh = nullptr, *inputs = nullptr;
    vec_each(member, &item->children) {
        if (!member->key)
            break;
        if (strcasecmp(member->key, "sh") == 0) {
            sh = member;
        } else if (strcasecmp(member->key, "inputs") == 0) {
            inputs = member;
        } else {
            struct strv known = strv_split(reading->arena, "sh inputs", " ");
            key_refuse_unknown(reading, member->key_offset, "key", member->key, &known);
            return nullptr;
        }
    }
    if (!sh || !json_is_string(sh->value))
        return refuse(reading, item, "a step is a string, or {\"sh\": \"…\", \"inputs\": […]}");
    if (!inputs)
        return read_literal(reading, sh);
    json_t *paths = key_read_list(reading, inputs, read_line);
    return paths ? json_pack("{ss so}", "sh", sh->text, "inputs", paths) : nullptr;
}

const struct key recipe_key_table[] = {
    {"name", read_name},
    {"arch", read_arch},
    {"driver", read_driver},
    {"toolkit", read_toolkit},
    {"toolkit_from", read_toolkit_from},
    {"cudnn", read_cudnn},
    {"gpus", read_gpu, .is_list = true},
    {"compat", read_flag},
    {"flavor", read_flavor},
    {"components", read_component, .is_list = true},
    {"base", read_base},
    {"as_of", read_date},
    {"apt", read_line, .is_list = true},
    {"channels", read_line, .is_list = true},
    {"conda", read_line, .is_list = true},
    {"pip", read_line, .is_list = true},
    {"bytecode", read_flag},
    {"files", read_files},
    {"run", read_step, .is_list = true},
    {"accept", read_line, .is_list = true},
    {"env", read_env, .is_literal = true},
    {"labels", read_labels, .is_literal = true},
    {"workdir", read_workdir},
    {"user", read_line},
    {"entrypoint", read_argv, .is_literal = true},
    {"cmd", read_argv, .is_literal = true},
    {},
};
