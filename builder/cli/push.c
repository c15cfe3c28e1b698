#include "cli/command.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "base/url.h"
#include "build/open.h"
#include "build/output.h"
#include "ship/delta.h"
#include "ship/place.h"
#include "ship/to_engine.h"
#include "ship/to_registry.h"

#include <stdio.h>
#include <string.h>

struct push {
    struct context *ctx;
    const struct arguments *args;
    const char *destination;
    struct image image;

    uint64_t sent;
    struct strv places, run_lines;
};

static bool open_target(struct push *self, struct error *err)
{
    return open_image(self->ctx, self->args->operands.items[0], &self->image, err) &&
           cache_hold(self->ctx->cache, err);
}

static void add_place(struct push *self, const char *place)
{
    struct arena *arena = self->ctx->arena;
    strv_add(arena, &self->places, place);
    strv_add_array(arena, &self->run_lines, place_run_lines(arena, place).items);
    place_remember(self->ctx, &self->image, place);
}

static bool add_attachment(struct arena *arena, const char *path, const char *media_type,
                           struct attachments *out, struct error *err)
{
    struct bytes content;
    if (!file_read(arena, path, LIMIT_DOCUMENT_SIZE, &content, err))
        return false;
    vec_push(arena, out, (struct attachment){blob_of_bytes(path_name(path), content), media_type});
    return true;
}

static bool gather_attachments(struct push *self, struct attachments *out, struct error *err)
{
    struct arena *arena = self->ctx->arena;
    if (arguments_has(self->args, "no-attach"))
        return true;
    /* Someone else's image has no lock to make an SBOM from. */
    const char *sbom;
    if (output_obtain(self->ctx, &self->image, "sbom", &sbom, err)
            ? !add_attachment(arena, sbom, "application/spdx+json", out, err)
            : !error_catch(err, ERROR_USAGE))
        return false;
    return !self->image.folder || add_attachment(arena, path_join(arena, self->image.folder, "report.json"),
                                                 "application/vnd.cudabox.report.v1+json", out, err);
}

static bool to_registry(struct push *self, struct error *err)
{
    struct reference reference;
    struct attachments attachments = {};
    struct shipment shipment;
    if (!reference_parse(self->ctx->arena, self->destination, &reference, err) || !open_target(self, err) ||
        !gather_attachments(self, &attachments, err) ||
        !push_to_registry(self->ctx, &self->image, &reference, &attachments, &shipment, err))
        return false;
    self->sent = shipment.sent;
    add_place(self, shipment.place);
    return true;
}

static bool send_format(struct push *self, struct remote *remote, const char *folder, const char *format,
                        struct error *err)
{
    struct arena *arena = self->ctx->arena;
    const char *layout = path_join(arena, folder, "oci"), *file, *place;
    if (text_equal(format, "oci")) {
        if (!remote_send_image(remote, &self->image, layout, err))
            return false;
        place = arena_printf(arena, "oci:%s:%s", layout, remote_tag(arena, &self->image));
    } else if (!output_obtain(self->ctx, &self->image, format, &file, err) ||
               !delta_send(remote, file, folder, &place, err)) {
        return false;
    }
    add_place(self, place);
    return true;
}

static bool to_host(struct push *self, struct error *err)
{
    struct context *ctx = self->ctx;
    struct strv lists = arguments_values(self->args, "format"), formats;
    if (!lists.len)
        strv_add(ctx->arena, &lists, "oci");
    struct ssh_destination destination;
    if (!output_parse_formats(ctx->arena, &lists, &formats, err) ||
        !ssh_parse(ctx->arena, self->destination, &destination, err))
        return false;
    if (!destination.folder || text_has_control(destination.folder)) {
        error_set(err, ERROR_USAGE, "`%s` names no folder", self->destination);
        return error_hint(err, "write ssh://HOST/DIR, or ssh://HOST/~/DIR for one in your home there");
    }
    struct ssh *ssh;
    if (!open_target(self, err) || !ssh_open(ctx, &destination, &ssh, err))
        return false;
    struct remote remote = {ctx, ssh};
    const char *folder;
    if (!remote_make_folder(&remote, destination.folder, &folder, err))
        return false;
    vec_each(format, &formats)
        if (!send_format(self, &remote, folder, *format, err))
            return false;
    self->sent = remote.sent;
    return true;
}

static bool to_engine(struct push *self, struct error *err)
{
    struct arena *arena = self->ctx->arena;
    const char *name = strchr(self->destination, ':') + 1;
    const char *program = text_starts_with(self->destination, "podman:") ? "podman" : "docker";
    struct shipment shipment;
    if (!open_target(self, err) || !push_to_engine(self->ctx, &self->image, program, name, &shipment, err))
        return false;
    self->sent = shipment.sent;
    strv_add(arena, &self->places, shipment.place);
    strv_add(arena, &self->run_lines, place_engine_line(arena, program, shipment.place));
    return true;
}

static void print_result(const struct push *self)
{
    struct arena *arena = self->ctx->arena;
    const struct image *image = &self->image;
    if (arguments_has(self->args, "json")) {
        json_auto_t *result =
            json_pack("{s:s+, s:s+, s:I, s:o, s:o}", "image_id", "sha256:", image->id.hex, "digest",
                      "sha256:", image->digest.hex, "sent", (json_int_t)self->sent, "places",
                      json_from_strv(&self->places), "run", json_from_strv(&self->run_lines));
        json_print(result);
        return;
    }
    printf("%s: sent %s to %s\n", image->name, text_size(arena, self->sent), self->destination);
    vec_each(place, &self->places)
        printf("  image  %s\n", *place);
    vec_each(line, &self->run_lines)
        printf("  run    %s\n", *line);
}

static bool to_destination(struct push *self, struct error *err)
{
    if (text_starts_with(self->destination, "ssh://"))
        return to_host(self, err);
    if (!text_matches_any(self->destination, (const char *[]){"docker:*", "podman:*", nullptr})) {
        error_set(err, ERROR_USAGE, "`%s` is not a destination",
                  url_scrub(self->ctx->arena, self->destination));
        return error_hint(err,
                          "write docker://HOST/NAME:TAG, ssh://HOST/DIR, podman:[NAME] or docker:[NAME]");
    }
    if (arguments_has(self->args, "format"))
        return error_set(err, ERROR_USAGE, "--format is only for ssh:// destinations");
    return text_starts_with(self->destination, REFERENCE_SCHEME) ? to_registry(self, err)
                                                                 : to_engine(self, err);
}

static bool run_push(struct context *ctx, struct arguments *args, struct error *err)
{
    struct push self = {ctx, args, args->operands.items[1]};
    if (!to_destination(&self, err))
        return false;
    print_result(&self);
    return true;
}

const struct command push_command = {
    .name = "push",
    .operands = "TARGET DEST",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "send an image to docker://REF, ssh://HOST/DIR, podman: or docker:",
    .options =
        (const struct option_spec[]){
            {"format", 0, "LIST", "what to leave on an ssh host, as for build (default: oci)"},
            {"no-attach", 0, nullptr,
             "leave out the SBOM and the check report, which a registry otherwise gets"},
            {},
        },
    .run = run_push,
};
