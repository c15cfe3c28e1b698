#include "convert/conda_info.h"

#include "base/limits.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "convert/conda_prefix.h"
#include "format/codec.h"
#include "format/zip.h"

#include <string.h>

#define OLD_PLACEHOLDER "/opt/anaconda1anaconda2anaconda3"

static const char *const wanted_documents[] = {"info/index.json", "info/paths.json", "info/link.json",
                                               "info/files",      "info/has_prefix", nullptr};

static bool find_part(const struct zip *zip, const char *pattern, struct conda_part *out, struct error *err)
{
    vec_each(member, &zip->members)
        if (!member->deflated && text_matches_any(member->name, (const char *[]){pattern, nullptr})) {
            out->size = member->packed_size;
            return zip_data_offset(zip, member, &out->offset, err);
        }
    return error_set(err, ERROR_INTEGRITY, "it is not a conda package: it has no stored member `%s`",
                     pattern);
}

static bool find_parts(struct arena *arena, int fd, const char *file_name, struct conda_info *out,
                       struct error *err)
{
    out->metadata = out->payload = (struct conda_part){0, TO_THE_END};
    struct zip zip;
    return !text_ends_with(file_name, ".conda") ||
           (zip_open(arena, fd, &zip, err) && find_part(&zip, "info-*.tar.zst", &out->metadata, err) &&
            find_part(&zip, "pkg-*.tar.zst", &out->payload, err));
}

/* bzip2 is slow, so stop where the payload starts if nothing that matters can follow. */
static bool has_enough(const struct map *documents)
{
    const char *index = map_get(documents, "info/index.json");
    return index && map_get(documents, "info/paths.json") &&
           (map_get(documents, "info/link.json") || !strstr(index, "noarch"));
}

static bool read_documents(struct arena *arena, int fd, struct conda_part part, struct map *documents,
                           struct error *err)
{
    scoped_reader struct reader *packed = reader_from_file(fd, part.offset, part.size);
    scoped_reader struct reader *decoded = codec_decoder(packed);
    struct tar_reader *tar = tar_reader_new(arena, decoded, part.size);
    const struct tar_entry *entry;
    for (size_t count = 0; tar_next(tar, &entry, err); count++) {
        if (!entry || (!text_starts_with(entry->path, "info/") && has_enough(documents)))
            return true;
        if (count == LIMIT_PACKAGE_FILES)
            return error_set(err, ERROR_INTEGRITY, "it has more than the limit of %d files",
                             LIMIT_PACKAGE_FILES);
        if (!text_matches_any(entry->path, wanted_documents))
            continue;
        scoped_buf struct buf content = {};
        if (!reader_read_all(tar_data(tar), LIMIT_DOCUMENT_SIZE, &content, err))
            return error_context(err, "reading `%s`", entry->path);
        map_put(arena, documents, entry->path, buf_to_text(&content, arena));
    }
    return false;
}

static bool parse_document(struct arena *arena, const struct map *documents, const char *name, json_t **out,
                           struct error *err)
{
    const char *text = map_get(documents, name);
    *out = nullptr;
    return !text || json_parse(arena, text_bytes(text), name, out, err);
}

static bool add_file(struct arena *arena, struct conda_info *info, const char *path, struct conda_file file,
                     struct error *err)
{
    const char *clean = path ? path_in_image(arena, path) : nullptr;
    if (!clean || !*clean)
        return error_set(err, ERROR_INTEGRITY, "it lists the path `%s`, which is not inside it",
                         path ? path : "");
    if (file.placeholder && strlen(file.placeholder) < (file.is_binary ? strlen(CONDA_PREFIX) : 1))
        return error_set(err, ERROR_INTEGRITY, "the placeholder in `%s` is too short to hold " CONDA_PREFIX,
                         path);
    map_put(arena, &info->files, clean, arena_copy(arena, &file, sizeof file));
    return true;
}

static bool read_paths(struct arena *arena, const json_t *paths, struct conda_info *info, struct error *err)
{
    size_t i;
    const json_t *item;
    json_array_foreach(json_object_get(paths, "paths"), i, item) {
        struct conda_file file = {.placeholder = json_text(item, "prefix_placeholder"),
                                  .is_binary = text_equal(json_text(item, "file_mode"), "binary"),
                                  .is_directory = text_equal(json_text(item, "path_type"), "directory")};
        if (!text_equal(json_text(item, "path_type"), "softlink"))
            file.size = (uint64_t)json_number(item, "size_in_bytes");
        if (!add_file(arena, info, json_text(item, "_path"), file, err))
            return false;
    }
    return true;
}

/* Packages from before paths.json. A line of has_prefix is "PATH" or "PLACEHOLDER text|binary PATH". */
static bool read_old_lists(struct arena *arena, const struct map *documents, struct conda_info *info,
                           struct error *err)
{
    if (!map_get(documents, "info/files"))
        return error_set(err, ERROR_INTEGRITY, "it is not a conda package: it has no list of files");
    struct strv paths = strv_split(arena, map_get(documents, "info/files"), "\r\n");
    vec_each(path, &paths)
        if (!add_file(arena, info, *path, (struct conda_file){}, err))
            return false;

    struct strv lines = strv_split(arena, map_get(documents, "info/has_prefix"), "\r\n");
    vec_each(line, &lines) {
        const char *space = strchrnul(*line, ' '), *binary = text_after(space, " binary ");
        const char *path = binary ? binary : text_after(space, " text ");
        struct conda_file file = {path ? arena_copy(arena, *line, (size_t)(space - *line)) : OLD_PLACEHOLDER,
                                  .is_binary = binary != nullptr};
        if (!add_file(arena, info, path ? path : *line, file, err))
            return false;
    }
    return true;
}

bool conda_info_read(struct arena *arena, int fd, const char *file_name, struct conda_info *out,
                     struct error *err)
{
    *out = (struct conda_info){};
    struct map documents = {};
    json_t *paths, *link;
    if (!find_parts(arena, fd, file_name, out, err) ||
        !read_documents(arena, fd, out->metadata, &documents, err) ||
        !parse_document(arena, &documents, "info/index.json", &out->index, err) ||
        !parse_document(arena, &documents, "info/paths.json", &paths, err) ||
        !parse_document(arena, &documents, "info/link.json", &link, err))
        return false;
    if (!json_is_object(out->index))
        return error_set(err, ERROR_INTEGRITY, "it is not a conda package: it has no info/index.json");

    const json_t *noarch = json_object_get(link, "noarch");
    out->noarch_python = text_equal(json_text(out->index, "noarch"), "python") ||
                         text_equal(json_text(noarch, "type"), "python");
    if (out->noarch_python)
        out->entry_points = json_strings(arena, noarch, "entry_points");
    return paths ? read_paths(arena, paths, out, err) : read_old_lists(arena, &documents, out, err);
}

static bool hash_part(int fd, struct conda_part part, struct sha256 *out, struct error *err)
{
    scoped_reader struct reader *packed = reader_from_file(fd, part.offset, part.size);
    scoped_writer struct writer *hasher = sha256_writer(nullptr);
    bool hashed = reader_copy(packed, part.size, hasher, err);
    *out = sha256_writer_digest(hasher);
    return hashed;
}

static bool is_same_part(struct conda_part a, struct conda_part b)
{
    return a.offset == b.offset && a.size == b.size;
}

bool conda_info_confirm(struct arena *arena, const struct conda_info *info, int fd, int verified,
                        struct error *err)
{
    struct conda_info real;
    struct sha256 used, right;
    if (!find_parts(arena, verified, ".conda", &real, err) || !hash_part(fd, info->metadata, &used, err) ||
        !hash_part(verified, real.metadata, &right, err))
        return false;
    return (is_same_part(info->metadata, real.metadata) && is_same_part(info->payload, real.payload) &&
            sha256_equal(&used, &right)) ||
           error_set(err, ERROR_INTEGRITY, "its metadata is not what it seemed while it downloaded");
}
