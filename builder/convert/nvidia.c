/* NVIDIA's runfiles and archives, placed as NVIDIA's installer places them. The lock's "parts" say what to
 * take from one, and its "expected" what that must include. */
#include "convert/convert.h"

#include "base/path.h"
#include "base/text.h"
#include "format/nvidia_archive.h"
#include "image/cuda.h"
#include "recipe/parts.h"
#include "recipe/version.h"

#include <string.h>

struct unpacking {
    struct arena *arena;
    const struct conversion *conversion;
    struct piece_writer *writer;
    const char *root, *platform; /* the toolkit's folder, and the one that has include/ and lib/ */
    VEC(struct part) parts;
    struct strv found; /* the parts that have had a file */
};

static const char *image_path(const struct unpacking *self, const char *path)
{
    bool is_for_platform = path_is_within(path, "include") || path_is_within(path, "lib");
    return path_join(self->arena, is_for_platform ? self->platform : self->root, path);
}

static const char *licence_path(const struct unpacking *self, const char *name)
{
    return arena_printf(self->arena, "%s/share/licenses/%s/%s", self->root, self->conversion->package->name,
                        name);
}

static bool is_licence(const char *path)
{
    static const char *const names[] = {"LICENSE", "EULA.txt", "doc/EULA.txt", "NVIDIA_SLA_*.txt", nullptr};
    return text_matches_any(path, names);
}

/* A file's name may have misled the lock. */
static bool check_release(const struct tar_entry *entry, const char *library, const char *locked,
                          struct error *err)
{
    const char *version = nvidia_library_version(entry, library);
    if (!version || !locked || version_has_prefix(version, locked))
        return true;
    error_record(err, ERROR_RECIPE, "it holds %s %s, but is named as if it held %s", library, version,
                 locked);
    return error_hint(err, "give the file back the name that it has at NVIDIA, or one with no version");
}

static bool link_program(const struct unpacking *self, const struct tar_entry *program, struct error *err)
{
    const char *path = image_path(self, path_join(self->arena, "bin", path_name(program->path)));
    struct tar_entry link = {path, path_relative(self->arena, path, program->path), TAR_SYMLINK, 0777,
                             .mtime = program->mtime};
    return piece_add(self->writer, &link, nullptr, err);
}

static bool add_entry(void *state, const struct tar_entry *entry, struct reader *data, struct error *err)
{
    struct unpacking *self = state;
    const struct target *target = &self->conversion->lock->target;
    if (!check_release(entry, "libcudart", target->toolkit, err))
        return false;
    struct tar_entry placed = *entry;
    if (is_licence(entry->path) && data) {
        placed.path = licence_path(self, path_name(entry->path));
        placed.mode = 0644;
        return piece_add(self->writer, &placed, data, err);
    }

    bool is_wanted = false, is_program = false;
    vec_each(part, &self->parts)
        if (part_has_file(part, entry->path)) {
            is_wanted = true;
            is_program |= part_has_program(part, entry->path);
            strv_add_unique(self->arena, &self->found, part->name);
        }
    if (!is_wanted)
        return true;

    /* The installer sets modes itself, so a runfile's are not to be relied on. */
    bool runs = (entry->mode & 0111) ||
                (text_ends_with(path_parent(self->arena, entry->path), "bin") && !strchr(entry->path, '.'));
    placed.mode = entry->type == TAR_SYMLINK ? 0777 : runs ? 0755 : 0644;
    placed.path = image_path(self, entry->path);
    if (entry->type == TAR_HARDLINK)
        placed.link = image_path(self, entry->link);
    return check_release(entry, "libcudnn", target->cudnn, err) &&
           piece_add(self->writer, &placed, data, err) && (!is_program || link_program(self, &placed, err));
}

static const char *variant(const struct conversion *conversion)
{
    struct arena *arena = conversion->ctx->arena;
    const struct target *target = &conversion->lock->target;
    struct strv parts = json_strings(arena, conversion->package->details, "parts");
    struct strv expected = json_strings(arena, conversion->package->details, "expected");
    return arena_printf(arena, "%s %s %s / %s", target->toolkit, target->arch, strv_join(arena, &parts, " "),
                        strv_join(arena, &expected, " "));
}

/* An archive has no list of its files, but those of the large libraries all have the same folders. */
static bool announce(const struct unpacking *self, struct error *err)
{
    struct strv paths = {};
    strv_add(self->arena, &paths, licence_path(self, "LICENSE"), image_path(self, "lib/library"));
    vec_each(part, &self->parts)
        if (part_has_file(part, "include/cudnn.h"))
            strv_add(self->arena, &paths, image_path(self, "include/header"));
    return piece_announce(self->writer, &paths, err);
}

static bool convert(const struct conversion *conversion, struct piece_writer *writer, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    const struct target *target = &conversion->lock->target;
    struct unpacking self = {arena, conversion, writer, toolkit_root(arena, target)};
    self.platform = path_join(arena, self.root, toolkit_target_folder(target));
    struct strv names = json_strings(arena, conversion->package->details, "parts");
    vec_each(name, &names)
        vec_push(arena, &self.parts, part_load(arena, *name));

    scoped_reader struct reader *file = reader_from_file(conversion->fd, 0, TO_THE_END);
    if (!announce(&self, err) || !nvidia_archive_read(file, add_entry, &self, err))
        return false;
    struct strv expected = json_strings(arena, conversion->package->details, "expected");
    vec_each(name, &expected)
        if (!strv_contains(&self.found, *name))
            return error_set(err, ERROR_RECIPE, "it has no `%s` for Linux", *name);
    return true;
}

const struct converter converter_nvidia = {.variant = variant, .convert = convert};
