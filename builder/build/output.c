#include "build/output.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "image/docker.h"
#include "image/rootfs.h"
#include "image/sbom/sbom.h"
#include "image/squashfs/squashfs.h"

#include <errno.h>
#include <stdio.h>
#include <sys/file.h>

#define LAYOUT "oci"
#define REPORT "report.json"

struct format {
    const char *name;
    const char *file, *gzip_file; /* the second only if it differs */
    /* Null for the layout, which is a folder and is updated in place. */
    bool (*write)(struct context *ctx, const struct image *image, enum codec codec, const char *path,
                  struct error *err);
};

static const struct format formats[] = {
    {"oci", LAYOUT},
    {"rootfs", "rootfs.tar.zst", "rootfs.tar.gz", rootfs_write},
    {"docker", "image.tar", nullptr, docker_archive_write},
    {"squashfs", "rootfs.sqsh", nullptr, squashfs_write},
    {"sif", "image.sif", nullptr, squashfs_write_sif},
    {"sbom", "sbom.spdx.json", nullptr, sbom_write},
};

bool output_parse_formats(struct arena *arena, const struct strv *lists, struct strv *out, struct error *err)
{
    struct strv known = {};
    for (size_t i = 0; i < ARRAY_LEN(formats); i++)
        vec_push(arena, &known, formats[i].name);
    *out =
        strv_split(arena, text_lower(arena, lists->len ? strv_join(arena, lists, ",") : "oci,rootfs"), ", ");
    vec_each(name, out)
        if (!strv_contains(&known, *name)) {
            error_set(err, ERROR_USAGE, "there is no format `%s`", *name);
            return error_hint(err, "the formats are %s", strv_join(arena, &known, ", "));
        }
    return out->len ||
           error_set(err, ERROR_USAGE, "--format needs at least one of %s", strv_join(arena, &known, ", "));
}

/* Null unless the folder has a report of cudabox's. */
static json_t *read_report(struct arena *arena, const char *folder)
{
    scoped_error struct error none = {};
    json_t *report;
    return json_read_file(arena, path_join(arena, folder, REPORT), &report, &none) &&
                   json_text(report, "image_id")
               ? report
               : nullptr;
}

bool output_check(struct arena *arena, const struct output_order *order, struct error *err)
{
    const char *report = path_join(arena, order->folder, REPORT),
               *layout = path_join(arena, order->folder, LAYOUT);
    const char *foreign = file_exists(report) && !read_report(arena, order->folder) ? report : nullptr;
    if (strv_contains(&order->formats, "oci") && !image_layout_is_ours(layout))
        foreign = layout;
    if (!foreign)
        return true;
    error_set(err, ERROR_USAGE, "`%s` is not as cudabox wrote it, and the build would replace it", foreign);
    return error_hint(err, "move it away, or choose another folder with -o");
}

struct delivery {
    struct context *ctx;
    const struct output_order *order;
    const struct image *image;
    const char *staging;
    struct strv files, staged; /* all that were asked for, and those of them that wait in `staging` */
};

/* The key of an empty cache record that says: this file, unchanged since, was written for this image. */
static struct sha256 receipt_key(const struct delivery *self, const char *file)
{
    struct arena *arena = self->ctx->arena;
    const char *stamp = file_stamp(arena, path_join(arena, self->order->folder, file));
    return piece_key(self->order->codec, "output %s %s %s %s", self->image->digest.hex, self->image->name,
                     file, stamp ? stamp : "missing");
}

static bool is_current(const struct delivery *self, const char *file)
{
    struct sha256 receipt = receipt_key(self, file);
    return cache_touch(cache_path(self->ctx->cache, "receipts", receipt.hex));
}

static const char *file_of(const struct format *format, enum codec codec)
{
    return codec == CODEC_GZIP && format->gzip_file ? format->gzip_file : format->file;
}

static bool stage(struct delivery *self, const struct format *format, struct error *err)
{
    struct arena *arena = self->ctx->arena;
    const char *file = file_of(format, self->order->codec);
    vec_push(arena, &self->files, file);
    if (!format->write || is_current(self, file))
        return true;
    vec_push(arena, &self->staged, file);
    return format->write(self->ctx, self->image, self->order->codec, path_join(arena, self->staging, file),
                         err) ||
           error_context(err, "writing `%s`", path_join(arena, self->order->folder, file));
}

static bool publish(const struct delivery *self, const char *file, struct error *err)
{
    struct arena *arena = self->ctx->arena;
    const char *path = path_join(arena, self->order->folder, file);
    if (rename(path_join(arena, self->staging, file), path) != 0)
        return error_errno(err, errno, "cannot replace `%s`", path);
    /* Without its receipt the file is only written again next time. */
    scoped_error struct error ignored = {};
    struct sha256 receipt = receipt_key(self, file);
    cache_put(self->ctx->cache, "receipts", &receipt, (struct bytes){}, &ignored);
    return true;
}

static bool is_output_name(const char *file)
{
    for (size_t i = 0; i < ARRAY_LEN(formats); i++)
        if (text_equal(file, formats[i].file) || text_equal(file, formats[i].gzip_file))
            return true;
    return false;
}

/* Sorts the earlier build's other outputs into those that still hold, which join `files`, and stale ones. */
static struct strv find_stale(struct delivery *self, const json_t *report)
{
    struct arena *arena = self->ctx->arena;
    const json_t *earlier = read_report(arena, self->order->folder);
    struct strv stale = {}, files = json_strings(arena, earlier, "outputs");
    vec_each(file, &files) {
        const char *path = path_join(arena, self->order->folder, *file);
        bool is_layout = text_equal(*file, LAYOUT);
        if (!is_output_name(*file) || strv_contains(&self->files, *file) || !file_exists(path) ||
            (is_layout && !image_layout_is_ours(path)))
            continue;
        const char *identity = is_layout ? "digest" : "image_id";
        strv_add(arena,
                 text_equal(json_text(earlier, identity), json_text(report, identity)) ? &self->files
                                                                                       : &stale,
                 *file);
    }
    return stale;
}

static bool deliver(struct delivery *self, json_t *report, struct error *err)
{
    struct arena *arena = self->ctx->arena;
    const struct output_order *order = self->order;
    for (size_t i = 0; i < ARRAY_LEN(formats); i++)
        if (strv_contains(&order->formats, formats[i].name) && !stage(self, &formats[i], err))
            return false;
    struct strv stale = find_stale(self, report);
    json_object_set_new(report, "outputs", json_from_strv(&self->files));
    vec_push(arena, &self->staged, REPORT);
    if (!json_write_file(path_join(arena, self->staging, REPORT), report, err) ||
        (strv_contains(&order->formats, "oci") &&
         !image_write_layout(self->ctx, self->image, path_join(arena, order->folder, LAYOUT), err)))
        return false;

    /* From here on nothing needs space or can be interrupted. */
    vec_each(file, &stale) {
        if (!folder_remove(path_join(arena, order->folder, *file), err))
            return false;
        ui_step(self->ctx->ui, "Removed", "%s, which held the previous image", *file);
    }
    vec_each(file, &self->staged)
        if (!publish(self, *file, err))
            return false;
    return true;
}

bool output_write(struct context *ctx, const struct output_order *order, const struct image *image,
                  json_t *report, struct error *err)
{
    struct sha256 place = sha256_of(text_bytes(file_absolute(ctx->arena, order->folder)));
    struct delivery self = {ctx, order, image, path_join(ctx->arena, order->folder, TEMPORARY_MARK "build")};
    scoped_fd int lock = -1;
    if (!file_lock(cache_path(ctx->cache, "locks", place.hex), LOCK_EX, &lock, err) ||
        !folder_remove(self.staging, err))
        return false;
    bool delivered = folder_make(self.staging, err) && deliver(&self, report, err);
    scoped_error struct error left_for_next_build = {};
    folder_remove(self.staging, &left_for_next_build);
    return delivered;
}

bool output_obtain(struct context *ctx, const struct image *image, const char *name, const char **path,
                   struct error *err)
{
    const struct format *format = formats;
    while (format != formats + ARRAY_LEN(formats) && !(format->write && text_equal(format->name, name)))
        format++;
    if (format == formats + ARRAY_LEN(formats))
        return error_set(err, ERROR_USAGE, "the format `%s` is not one file", name);
    bool is_gzip = image->layers.len && image->layers.items[image->layers.len - 1].codec == CODEC_GZIP;
    struct output_order order = {image->folder, .codec = is_gzip ? CODEC_GZIP : CODEC_ZSTD};
    const char *file = file_of(format, order.codec);
    bool is_built = order.folder && is_current(&(struct delivery){ctx, &order, image}, file);
    if (!is_built && !cache_scratch(ctx->cache, ctx->arena, &order.folder, err))
        return false;
    *path = path_join(ctx->arena, order.folder, file);
    return is_built || format->write(ctx, image, order.codec, *path, err);
}
