/* A conda package, as micromamba would install it into /opt/conda. Its entries keep their order, and their
 * own headers wherever the new path fits into those. */
#include "convert/convert.h"

#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "convert/conda_info.h"
#include "convert/conda_prefix.h"
#include "convert/python.h"
#include "image/image.h"

#include <string.h>

struct install {
    struct arena *arena;
    const struct conversion *conversion;
    struct piece_writer *writer;
    struct conda_info info;
    const char *site_packages; /* for a noarch Python package; else null */
    const char *licenses;      /* the folder that takes the package's info/licenses */
    struct map written;        /* the paths in the package that have been installed */
    struct strv files;         /* the same and the launchers, relative to the prefix, for conda-meta */
};

static bool is_license(const char *path)
{
    return text_matches_any(path, (const char *[]){"info/licenses/*", "info/LICENSE*", nullptr});
}

static const char *path_in_prefix(const struct install *install, const char *path)
{
    const char *module = text_after(path, "site-packages/"), *script = text_after(path, "python-scripts/");
    if (install->site_packages && module)
        return path_join(install->arena, install->site_packages, module);
    return install->site_packages && script ? path_join(install->arena, "bin", script) : path;
}

static const char *destination(const struct install *install, const char *path)
{
    return is_license(path) ? path_join(install->arena, install->licenses, path)
                            : path_join(install->arena, IMAGE_CONDA, path_in_prefix(install, path));
}

/* An environment belongs to whoever installed it, but an image runs as anyone. */
static uint32_t mode_for_everyone(uint32_t mode)
{
    return (mode & 0775) | 0444 | (mode & 0100 ? 0111 : 0);
}

static bool add_entry(const struct install *install, struct tar_reader *tar, const struct tar_entry *entry,
                      struct reader *data, struct error *err)
{
    scoped_buf struct buf header = {};
    if (!tar_header_relocate(&header, tar_raw_header(tar), entry))
        tar_header_encode(&header, entry);
    return piece_add_encoded(install->writer, entry, buf_bytes(&header), data, err);
}

static bool add_with_prefix(const struct install *install, struct tar_reader *tar, struct tar_entry *entry,
                            const struct conda_file *file, struct error *err)
{
    if (file->is_binary) {
        scoped_reader struct reader *data = conda_prefix_replace_binary(tar_data(tar), file->placeholder);
        return add_entry(install, tar, entry, data, err);
    }
    scoped_buf struct buf original = {};
    scoped_buf struct buf replaced = {};
    if (!reader_read_all(tar_data(tar), LIMIT_DOCUMENT_SIZE, &original, err))
        return error_context(err, "reading `%s`", entry->path);
    conda_prefix_replace_text(buf_bytes(&original), file->placeholder, &replaced);
    entry->size = replaced.len;
    scoped_reader struct reader *data = reader_from_bytes(buf_bytes(&replaced));
    return add_entry(install, tar, entry, data, err);
}

static bool install_entry(struct install *install, struct tar_reader *tar, const struct tar_entry *packed,
                          struct error *err)
{
    const struct conda_file *file = map_get(&install->info.files, packed->path);
    if (packed->type == TAR_DIRECTORY || (!file && !is_license(packed->path)) ||
        map_get(&install->written, packed->path))
        return true;
    map_put(install->arena, &install->written, packed->path, packed->path);
    if (file)
        vec_push(install->arena, &install->files, path_in_prefix(install, packed->path));

    struct tar_entry entry = {
        .path = destination(install, packed->path),
        .link = packed->type == TAR_HARDLINK ? destination(install, packed->link) : packed->link,
        .type = packed->type,
        .mode = packed->type == TAR_SYMLINK ? packed->mode : mode_for_everyone(packed->mode),
        .size = packed->size,
        .mtime = packed->mtime};
    if (file && file->placeholder && entry.type == TAR_FILE)
        return add_with_prefix(install, tar, &entry, file, err);
    return add_entry(install, tar, &entry, tar_data(tar), err);
}

static bool install_archive(struct install *install, struct reader *decoded, struct error *err)
{
    struct tar_reader *tar = tar_reader_new(install->arena, decoded, install->conversion->package->size);
    for (const struct tar_entry *entry; tar_next(tar, &entry, err);) {
        if (!entry)
            return true;
        if (!install_entry(install, tar, entry, err))
            return false;
    }
    return false;
}

static struct reader *open_part(const struct conversion *conversion, struct conda_part part)
{
    return conversion->arrival ? arrival_reader(conversion->arrival, part.offset, part.size)
                               : reader_from_file(conversion->fd, part.offset, part.size);
}

static bool install_part(struct install *install, struct conda_part part, struct error *err)
{
    scoped_reader struct reader *packed = open_part(install->conversion, part);
    scoped_reader struct reader *decoded = codec_decoder(packed);
    return install_archive(install, decoded, err);
}

/* The rule for the splice. It can keep only blocks that lie inside a file and need no edit. */
static bool is_mostly_large_files(const struct conda_info *info)
{
    uint64_t large = 0, rest = 0;
    map_each(item, &info->files) {
        const struct conda_file *file = item->value;
        *(file->size >= 2 * MIB && !file->placeholder ? &large : &rest) += file->size;
    }
    return large > rest;
}

static bool install_payload(struct install *install, struct error *err)
{
    struct conda_part part = install->info.payload;
    if (!is_mostly_large_files(&install->info))
        return install_part(install, part, err);
    scoped_reader struct reader *packed = open_part(install->conversion, part);
    struct reader *decoded;
    return piece_decode(install->writer, packed, &decoded, err) && install_archive(install, decoded, err);
}

/* The licences are not in the package's list, so their folder is declared whether or not any come. */
static bool announce(const struct install *install, struct error *err)
{
    struct arena *arena = install->arena;
    struct strv paths = {}, folders = {};
    vec_push(arena, &folders, path_join(arena, install->licenses, "info/licenses"));
    map_each(file, &install->info.files)
        strv_add(arena, ((const struct conda_file *)file->value)->is_directory ? &folders : &paths,
                 destination(install, file->key));
    vec_each(folder, &folders)
        vec_push(arena, &paths, arena_printf(arena, "%s/", *folder));
    vec_push(arena, &paths, IMAGE_CONDA "/conda-meta/");
    if (!piece_announce(install->writer, &paths, err))
        return false;
    vec_each(folder, &folders)
        if (!piece_add(install->writer, &(struct tar_entry){*folder, .type = TAR_DIRECTORY, .mode = 0755},
                       nullptr, err))
            return false;
    return true;
}

static bool check_files(const struct install *install, struct error *err)
{
    const char *name = install->conversion->package->name;
    map_each(file, &install->info.files)
        if (!((const struct conda_file *)file->value)->is_directory && !map_get(&install->written, file->key))
            return error_set(err, ERROR_INTEGRITY, "it lists the file `%s`, but does not hold it", file->key);
    const char *script = arena_printf(install->arena, "bin/.%s-post-link.sh", name);
    if (map_get(&install->written, script))
        piece_note(install->writer,
                   "its post-link script was not run; a `run` step can run " CONDA_PREFIX "/%s", script);
    return true;
}

static bool add_launchers(struct install *install, struct error *err)
{
    vec_each(entry_point, &install->info.entry_points) {
        struct launcher launcher;
        if (!python_launcher(install->arena, install->conversion->lock, *entry_point, &launcher, err))
            return false;
        const char *path = path_join(install->arena, "bin", launcher.name);
        strv_add_unique(install->arena, &install->files, path);
        if (!piece_add_file(install->writer, path_join(install->arena, IMAGE_CONDA, path), 0775,
                            launcher.script, err))
            return false;
    }
    return true;
}

static json_t *list_prefix_files(const struct install *install)
{
    json_t *files = json_object();
    map_each(item, &install->info.files) {
        const struct conda_file *file = item->value;
        if (file->placeholder)
            json_object_set_new(files, path_in_prefix(install, item->key),
                                json_integer(file->is_binary ? (json_int_t)strlen(file->placeholder) : 0));
    }
    return files;
}

/* From the package's own index.json, not the channel's: that gets patched, and would change the layer's
 * digest. */
static bool add_record(struct install *install, struct error *err)
{
    const struct package *package = install->conversion->package;
    strv_sort(&install->files);
    json_object_set_new(install->info.index, CONDA_PREFIX_FILES, list_prefix_files(install));
    json_object_update_new(install->info.index,
                           json_pack("{s:s*, s:s, s:s, s:I, s:o}", "channel",
                                     text_after(package->source, "conda:"), "fn", path_name(package->path),
                                     "sha256", package->sha256.hex, "size", (json_int_t)package->size,
                                     "files", json_from_strv(&install->files)));
    const char *name =
        arena_printf(install->arena, "%s-%s-%s.json", package->name, package->version, package->build);
    return piece_add_file(install->writer,
                          path_join(install->arena, IMAGE_CONDA "/conda-meta", path_name(name)), 0644,
                          text_bytes(json_pretty(install->arena, install->info.index)), err);
}

static bool confirm_arrival(const struct install *install, struct error *err)
{
    const struct conversion *conversion = install->conversion;
    int verified;
    return !conversion->arrival ||
           (arrival_await(conversion->arrival, &verified, err) &&
            conda_info_confirm(install->arena, &install->info, conversion->fd, verified, err));
}

static bool convert_conda(const struct conversion *conversion, struct piece_writer *writer, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    const struct package *package = conversion->package;
    struct install install = {arena, conversion, writer};
    install.licenses = path_join(arena, "usr/share/licenses", package->name);
    if (!conda_info_read(arena, conversion->fd, package->path, &install.info, err))
        return false;
    if (install.info.noarch_python &&
        !(install.site_packages = python_site_packages(arena, conversion->lock))) {
        error_set(err, ERROR_RECIPE, "it is a Python package, and the image has no Python");
        return error_hint(err, "add \"python\" to the recipe's \"conda\"");
    }
    /* Builders differ on which of a .conda's two archives has the licences. */
    bool has_two_parts = install.info.metadata.offset != install.info.payload.offset;
    return announce(&install, err) && install_payload(&install, err) &&
           (!has_two_parts || install_part(&install, install.info.metadata, err)) &&
           check_files(&install, err) && add_launchers(&install, err) && add_record(&install, err) &&
           confirm_arrival(&install, err);
}

static const char *conda_variant(const struct conversion *conversion)
{
    struct arena *arena = conversion->ctx->arena;
    const struct package *package = conversion->package;
    bool may_be_python = json_object_get(package->details, "noarch") &&
                         !text_equal(json_text(package->details, "noarch"), "generic");
    const char *site_packages = may_be_python ? python_site_packages(arena, conversion->lock) : nullptr;
    return arena_printf(arena, "%s/%s %s %s", package->source, package->path,
                        site_packages ? site_packages : "",
                        site_packages ? python_version(arena, conversion->lock) : "");
}

const struct converter converter_conda = {
    .variant = conda_variant, .convert = convert_conda, .streamed_suffix = ".conda"};
