/* A wheel, as pip would install it with the Python in /opt/conda. */
#include "convert/convert.h"

#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "convert/python.h"
#include "convert/wheel_record.h"
#include "format/zip_ahead.h"
#include "image/image.h"

#include <string.h>

#define PYTHON_SHEBANG "#!python"
#define VERSION_FIELD "Wheel-Version:"

/* A member of the wheel as it is, or else `content`. */
struct file {
    const struct zip_member *member;
    struct bytes content;
    uint32_t mode;
};

struct install {
    struct arena *arena;
    const struct conversion *conversion;
    struct zip zip;
    const char *python, *site_packages;
    const char *dist_info; /* the folder's name */
    struct map files;      /* path in the image → struct file */
};

static const char *in_dist_info(const struct install *install, const char *name)
{
    return arena_printf(install->arena, "%s/%s/%s", install->site_packages, install->dist_info, name);
}

static void put_file(struct install *install, const char *path, struct file file)
{
    map_put(install->arena, &install->files, path, arena_copy(install->arena, &file, sizeof file));
}

static bool read_member(const struct install *install, const struct zip_member *member, struct bytes *out,
                        struct error *err)
{
    scoped_reader struct reader *reader = nullptr;
    scoped_buf struct buf content = {};
    if (!zip_read(&install->zip, member, &reader, err) ||
        !reader_read_all(reader, LIMIT_DOCUMENT_SIZE, &content, err))
        return error_context(err, "reading `%s`", member->name);
    *out = buf_to_bytes(&content, install->arena);
    return true;
}

/* A missing one is empty. */
static bool read_metadata(const struct install *install, const char *name, const char **text,
                          struct error *err)
{
    const struct file *file = map_get(&install->files, in_dist_info(install, name));
    struct bytes content = text_bytes("");
    if (file && file->member && !read_member(install, file->member, &content, err))
        return false;
    *text = (const char *)content.data;
    return true;
}

static bool put_script(struct install *install, const char *path, const struct zip_member *member,
                       struct error *err)
{
    char start[sizeof PYTHON_SHEBANG] = {};
    scoped_reader struct reader *reader = nullptr;
    if (!zip_read(&install->zip, member, &reader, err) ||
        !reader_read(reader, start, MIN(member->size, sizeof start - 1), err))
        return error_context(err, "reading `%s`", member->name);
    struct file file = {member, .mode = 0755};
    if (text_equal(start, PYTHON_SHEBANG)) {
        struct bytes script;
        if (!read_member(install, member, &script, err))
            return false;
        const uint8_t *newline = memchr(script.data, '\n', script.len);
        scoped_buf struct buf fixed = {};
        buf_printf(&fixed, "#!/" IMAGE_CONDA "/bin/python%s\n", install->python);
        if (newline)
            buf_add(&fixed, newline + 1, (size_t)(script.data + script.len - newline - 1));
        file = (struct file){nullptr, buf_to_bytes(&fixed, install->arena), file.mode};
    }
    put_file(install, path, file);
    return true;
}

/* For "SCHEME/PATH" inside the wheel's .data folder. Null if there is no such scheme. */
static const char *scheme_path(const struct install *install, const char *path)
{
    struct arena *arena = install->arena;
    const char *const schemes[][2] = {
        {"purelib/", install->site_packages},
        {"platlib/", install->site_packages},
        {"scripts/", IMAGE_CONDA "/bin"},
        {"data/", IMAGE_CONDA},
        {"headers/", arena_printf(arena, IMAGE_CONDA "/include/python%s/%s", install->python,
                                  install->conversion->package->name)},
    };
    for (size_t i = 0; i < ARRAY_LEN(schemes); i++)
        if (text_starts_with(path, schemes[i][0]))
            return path_in_image(arena, path_join(arena, schemes[i][1], text_after(path, schemes[i][0])));
    return nullptr;
}

static bool place_member(struct install *install, const struct zip_member *member, struct error *err)
{
    struct arena *arena = install->arena;
    const char *path = path_in_image(arena, member->name);
    if (!path || !*path || member->name[0] == '/')
        return error_set(err, ERROR_INTEGRITY, "the path `%s` leads out of the wheel", member->name);
    const char *slash = strchr(path, '/');
    const char *top = arena_copy(arena, path, slash ? (size_t)(slash - path) : 0);
    if (text_ends_with(top, ".dist-info")) {
        if (install->dist_info && !text_equal(install->dist_info, top))
            return error_set(err, ERROR_INTEGRITY, "it has both `%s` and `%s`", install->dist_info, top);
        install->dist_info = top;
    }

    bool is_data = slash && text_ends_with(top, ".data");
    const char *destination =
        is_data ? scheme_path(install, slash + 1) : path_join(arena, install->site_packages, path);
    if (!destination)
        return error_set(err, ERROR_INTEGRITY,
                         "`%s` is in none of purelib, platlib, scripts, headers and data", member->name);
    if (is_data && text_starts_with(slash, "/scripts/"))
        return put_script(install, destination, member, err);
    put_file(install, destination, (struct file){member, .mode = member->mode & 0111 ? 0755 : 0644});
    return true;
}

static bool place_members(struct install *install, struct error *err)
{
    vec_each(member, &install->zip.members)
        if (!text_ends_with(member->name, "/") && !place_member(install, member, err))
            return false;
    const char *wheel = "";
    if (install->dist_info && !read_metadata(install, "WHEEL", &wheel, err))
        return false;
    const char *version = strstr(wheel, VERSION_FIELD);
    if (!version)
        return error_set(err, ERROR_INTEGRITY, "it is not a wheel: no .dist-info/WHEEL gives its version");
    version += strlen(VERSION_FIELD);
    if (!text_starts_with(version + strspn(version, " \t"), "1."))
        return error_set(err, ERROR_INTEGRITY,
                         "its Wheel-Version is not 1.x, the only one that cudabox knows");
    return true;
}

static bool place_launchers(struct install *install, struct error *err)
{
    const char *text;
    if (!read_metadata(install, "entry_points.txt", &text, err))
        return false;
    bool in_scripts = false;
    struct strv lines = strv_split(install->arena, text, "\r\n");
    vec_each(untrimmed, &lines) {
        const char *line = text_trim(install->arena, *untrimmed);
        if (*line == '[')
            in_scripts = text_equal(line, "[console_scripts]") || text_equal(line, "[gui_scripts]");
        if (!in_scripts || strchr("[#;", *line))
            continue;
        struct launcher launcher;
        if (!python_launcher(install->arena, install->conversion->lock, line, &launcher, err))
            return false;
        put_file(install, path_join(install->arena, IMAGE_CONDA "/bin", launcher.name),
                 (struct file){nullptr, launcher.script, 0755});
    }
    return true;
}

/* Members keep the hashes that the wheel gives them, under their new paths. */
static bool place_record(struct install *install, struct error *err)
{
    struct arena *arena = install->arena;
    const char *text, *own_path = in_dist_info(install, "RECORD");
    if (!read_metadata(install, "RECORD", &text, err))
        return false;
    put_file(install, in_dist_info(install, "INSTALLER"),
             (struct file){nullptr, text_bytes("cudabox\n"), 0644});

    struct map packed = record_parse(arena, text), rows = {};
    const char *base = arena_printf(arena, "%s/", install->site_packages),
               *beside = path_parent(arena, own_path);
    map_each(item, &install->files) {
        const struct file *file = item->value;
        const char *proof =
            file->member ? map_get(&packed, file->member->name) : record_proof(arena, file->content);
        const char *path = text_after(item->key, base);
        map_put(arena, &rows, path ? path : path_relative(arena, beside, item->key),
                proof ? proof : RECORD_NO_PROOF);
    }
    map_put(arena, &rows, text_after(own_path, base), RECORD_NO_PROOF);
    put_file(install, own_path, (struct file){nullptr, record_format(arena, &rows), 0644});
    return true;
}

static bool write_files(const struct install *install, struct piece_writer *writer, struct error *err)
{
    struct strv paths = {};
    VEC(const struct zip_member *) members = {};
    map_each(item, &install->files) {
        const struct file *file = item->value;
        vec_push(install->arena, &paths, item->key);
        if (file->member)
            vec_push(install->arena, &members, file->member);
    }
    if (!piece_announce(writer, &paths, err))
        return false;

    scoped_reader struct reader *contents =
        zip_read_ahead(&install->zip, install->conversion->ctx->pool, members.items, members.len);
    map_each(item, &install->files) {
        const struct file *file = item->value;
        struct tar_entry entry = {item->key, .type = TAR_FILE, .mode = file->mode, .mtime = TAR_CONSTANT_TIME,
                                  .size = file->member ? file->member->size : file->content.len};
        scoped_reader struct reader *data =
            file->member ? reader_section(contents, entry.size) : reader_from_bytes(file->content);
        if (!piece_add(writer, &entry, data, err))
            return false;
    }
    return true;
}

static bool convert_wheel(const struct conversion *conversion, struct piece_writer *writer, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct install install = {arena, conversion, .python = python_version(arena, conversion->lock)};
    if (!install.python) {
        error_set(err, ERROR_RECIPE, "it is a wheel, and the image has no Python");
        return error_hint(err, "add \"python\" to the recipe's \"conda\"");
    }
    install.site_packages = path_join(arena, IMAGE_CONDA, python_site_packages(arena, conversion->lock));
    return zip_open(arena, conversion->fd, &install.zip, err) && place_members(&install, err) &&
           place_launchers(&install, err) && place_record(&install, err) &&
           write_files(&install, writer, err);
}

static const char *wheel_variant(const struct conversion *conversion)
{
    struct arena *arena = conversion->ctx->arena;
    const char *python = python_version(arena, conversion->lock);
    return python ? arena_printf(arena, "%s %s", python, python_site_packages(arena, conversion->lock)) : "";
}

const struct converter converter_wheel = {.variant = wheel_variant, .convert = convert_wheel};
