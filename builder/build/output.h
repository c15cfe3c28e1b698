/* The output folder. Whatever happens to a build, the folder holds the earlier outputs or the new ones,
 * whole. */
#pragma once

#include "image/image.h"

struct output_order {
    const char *folder;
    struct strv formats; /* known ones, as output_parse_formats gives them */
    enum codec codec;
};

/* From the values of --format, each a comma-separated list. None means the default pair. */
bool output_parse_formats(struct arena *arena, const struct strv *lists, struct strv *out, struct error *err);

/* Refuses a folder that holds something which a build would destroy. Quick, for use before the work. */
bool output_check(struct arena *arena, const struct output_order *order, struct error *err);
/* Writes what is not up to date, then `report`, which gains "outputs". Outputs that an earlier build left of
 * another image are removed, so that the folder never mixes two. */
bool output_write(struct context *ctx, const struct output_order *order, const struct image *image,
                  json_t *report, struct error *err);

/* The image as the file of the format `name`: the one in its output folder if that is up to date, or else a
 * new one that lasts as long as the context. */
bool output_obtain(struct context *ctx, const struct image *image, const char *name, const char **path,
                   struct error *err);
