#include "ship/to_engine.h"

#include "base/process.h"
#include "base/text.h"
#include "engine/store.h"
#include "fetch/reference.h"

#include <string.h>

static bool choose_name(struct arena *arena, const struct image *image, const char *program, const char *name,
                        struct reference *out, struct error *err)
{
    name = *name ? name : reference_name_from(arena, image->name);
    if (!reference_parse(arena, name, out, err))
        return false;
    if (*out->digest.hex)
        return error_set(err, ERROR_USAGE, "%s gives an image its digest, so name only NAME[:TAG]", program);
    /* A name with no host is Docker Hub's to Docker, and local to podman. */
    return !text_equal(program, "podman") || !text_equal(out->host, DOCKER_HUB) ||
           strstr(name, DOCKER_HUB "/") ||
           reference_parse(arena, arena_printf(arena, "localhost/%s", name), out, err);
}

bool push_to_engine(struct context *ctx, const struct image *image, const char *program, const char *name,
                    struct shipment *out, struct error *err)
{
    struct arena *arena = ctx->arena;
    struct reference reference;
    struct stored stored;
    if (!choose_name(arena, image, program, name, &reference, err) ||
        !store_load(ctx, program, image, &stored, err))
        return false;
    *out = (struct shipment){stored.id, stored.is_new ? image_size(image) : 0};
    const char *const tag[] = {program, "tag", stored.id, reference_format(arena, &reference), nullptr};
    return process_run(arena, &(struct process){tag}, nullptr, err);
}
