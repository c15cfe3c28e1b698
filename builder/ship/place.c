#include "ship/place.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/url.h"

#include <string.h>

static struct strv recall(struct context *ctx, const struct image *image)
{
    struct bytes lines;
    if (!cache_get(ctx->cache, "places", &image->id, &lines))
        return (struct strv){};
    return strv_split(ctx->arena, arena_copy(ctx->arena, lines.data, lines.len), "\n");
}

void place_remember(struct context *ctx, const struct image *image, const char *place)
{
    struct strv places = {}, earlier = recall(ctx, image);
    strv_add(ctx->arena, &places, place);
    vec_each(other, &earlier)
        strv_add_unique(ctx->arena, &places, *other);
    scoped_error struct error only_a_default = {};
    cache_put(ctx->cache, "places", &image->id, text_bytes(strv_join(ctx->arena, &places, "\n")),
              &only_a_default);
}

const char *place_in_registry(struct arena *arena, struct reference reference, const struct image *image)
{
    reference.digest = image->digest;
    return arena_printf(arena, REFERENCE_SCHEME "%s", reference_format(arena, &reference));
}

struct strv places_of(struct context *ctx, const char *target, const struct image *image)
{
    struct arena *arena = ctx->arena;
    scoped_error struct error not_there = {};
    struct strv places = {};
    struct reference reference;
    if (text_starts_with(target, REFERENCE_SCHEME) && reference_parse(arena, target, &reference, &not_there))
        strv_add(arena, &places, place_in_registry(arena, reference, image));
    strv_add_array(arena, &places, recall(ctx, image).items);
    json_t *report = nullptr;
    if (image->folder)
        json_read_file(arena, path_join(arena, image->folder, "report.json"), &report, &not_there);
    struct strv outputs = json_strings(arena, report, "outputs");
    vec_each(file, &outputs)
        strv_add(arena, &places, file_absolute(arena, path_join(arena, image->folder, *file)));
    return places;
}

bool place_check(struct arena *arena, const char *place, struct error *err)
{
    if (text_starts_with(place, REFERENCE_SCHEME))
        return reference_parse(arena, place, &(struct reference){}, err);
    if (text_ends_with(place, ".sif") || text_ends_with(place, ".sqsh"))
        return true;
    error_set(err, ERROR_USAGE, "`%s` is no place that a job can take an image from",
              url_scrub(arena, place));
    return error_hint(err, "write docker://HOST/NAME:TAG, or the path of a .sif or .sqsh file");
}

bool place_suits_apptainer(const char *place)
{
    return text_starts_with(place, REFERENCE_SCHEME) || text_ends_with(place, ".sif");
}

const char *place_for_pyxis(struct arena *arena, const char *place)
{
    scoped_error struct error unusable = {};
    struct reference reference;
    if (!text_starts_with(place, REFERENCE_SCHEME)) {
        /* It takes a bare name for that of an image on Docker Hub. */
        const char *path = strspn(place, "./") ? place : path_join(arena, ".", place);
        return text_ends_with(place, ".sqsh") ? path : nullptr;
    }
    if (!reference_parse(arena, place, &reference, &unusable))
        return nullptr;
    bool is_pinned = *reference.digest.hex;
    return arena_printf(
        arena, "%s#%s:%s%s", text_equal(reference.host, DOCKER_HUB) ? "registry-1.docker.io" : reference.host,
        reference.repository, is_pinned ? "sha256:" : "", is_pinned ? reference.digest.hex : reference.tag);
}

const char *place_engine_line(struct arena *arena, const char *program, const char *name)
{
    return arena_printf(arena, "%s run --rm -it %s %s", program,
                        text_equal(program, "podman") ? "--device nvidia.com/gpu=all" : "--gpus all",
                        text_shell_quote(arena, name));
}

struct strv place_run_lines(struct arena *arena, const char *place)
{
    struct strv lines = {};
    const char *in_registry = text_after(place, REFERENCE_SCHEME), *for_pyxis = place_for_pyxis(arena, place);
    const char *quoted = text_shell_quote(arena, place);
    if (in_registry)
        strv_add(arena, &lines, place_engine_line(arena, "docker", in_registry),
                 place_engine_line(arena, "podman", in_registry));
    if (text_starts_with(place, "oci:"))
        strv_add(arena, &lines, place_engine_line(arena, "podman", place),
                 arena_printf(arena, "cudabox run %s", quoted));
    if (place_suits_apptainer(place))
        strv_add(arena, &lines, arena_printf(arena, "apptainer run --nv %s", quoted));
    if (for_pyxis)
        strv_add(arena, &lines,
                 arena_printf(arena, "srun --gres=gpu:1 --pty --container-image=%s bash",
                              text_shell_quote(arena, for_pyxis)));
    return lines;
}
