#include "cli/command.h"

#include "base/text.h"
#include "build/open.h"
#include "build/verify.h"

#include <stdio.h>
#include <sys/stat.h>

static void print_json(struct arena *arena, const struct image *image, const struct verdict *verdict)
{
    json_print(json_keep(
        arena,
        json_pack("{s:b, s:s+, s:s+, s:s?, s:o, s:o}", "identical",
                  sha256_equal(&image->id, &verdict->rebuilt_id), "image_id", "sha256:", image->id.hex,
                  "rebuilt_id", "sha256:", verdict->rebuilt_id.hex, "other_release", verdict->other_release,
                  "files", differences_to_json(&verdict->files), "own", differences_to_json(&verdict->own))));
}

static void print_text(struct arena *arena, const struct image *image, const struct verdict *verdict)
{
    if (sha256_equal(&image->id, &verdict->rebuilt_id))
        printf("identical: sha256:%s\n", image->id.hex);
    else if (verdict->other_release && !verdict->files.len)
        printf("The packages' files are the same. cudabox %s built the image, and this is " CUDABOX_VERSION
               ".\n",
               text_printable(arena, verdict->other_release));
    differences_print(arena, "Files that differ from the rebuilt image", &verdict->files);
    differences_print(arena, "cudabox's own files and settings that differ", &verdict->own);
}

static bool run_verify(struct context *ctx, struct arguments *args, struct error *err)
{
    const char *target = args->operands.items[0];
    struct verify_options options = {arguments_value(args, "from"), arguments_values(args, "secret")};
    struct stat status;
    if (!options.inputs && stat(target, &status) == 0 && S_ISREG(status.st_mode))
        options.inputs = target; /* a recipe or a bundle has its own local files */
    struct image image;
    struct verdict verdict;
    if (!open_image(ctx, target, &image, err) || !verify_image(ctx, &image, &options, &verdict, err))
        return false;

    (arguments_has(args, "json") ? print_json : print_text)(ctx->arena, &image, &verdict);
    if (sha256_equal(&image.id, &verdict.rebuilt_id) || (verdict.other_release && !verdict.files.len))
        return true;
    size_t count = verdict.files.len + verdict.own.len;
    return count ? error_set(err, ERROR_CHECK, "the image differs from its rebuild in %zu %s", count,
                             count == 1 ? "place" : "places")
                 : error_set(err, ERROR_CHECK,
                             "the image has the files of its rebuild, but other layers or history");
}

const struct command verify_command = {
    .name = "verify",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "rebuild an image from its own lock, and compare",
    .options =
        (const struct option_spec[]){
            {"from", 0, "FILE", "the bundle or recipe that has the image's local files"},
            {"secret", 0, "NAME=FILE", "lend a file to `run` steps, as in `build`"},
            {},
        },
    .run = run_verify,
};
