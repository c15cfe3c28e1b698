/* Converters: each turns one package format into piece entries, as that format's own installer would place
 * them. To add a format, write a file that defines its converter and list it in convert.c. */
#pragma once

#include "fetch/fetch.h"
#include "piece/writer.h"
#include "recipe/lock.h"

struct conversion {
    struct context *ctx;
    const struct lock *lock;
    const struct package *package;
    int fd;                  /* the verified package; not open yet in `variant` */
    struct arrival *arrival; /* if set, the package still downloads, and `fd` is only its outline */
};

struct converter {
    /* All that shapes the piece besides the package's bytes, such as Python's version. May be null. */
    const char *(*variant)(const struct conversion *conversion);
    /* Runs as a pool job. */
    bool (*convert)(const struct conversion *conversion, struct piece_writer *writer, struct error *err);
    /* Packages whose name ends so can be converted as they arrive. May be null. */
    const char *streamed_suffix;
};

extern const struct converter converter_conda, converter_deb, converter_nvidia, converter_wheel;

/* One piece for each package, in their order. Only packages whose piece is not cached are fetched. */
bool convert_packages(struct context *ctx, struct fetcher *fetcher, const struct lock *lock,
                      const struct packages *packages, enum codec codec, struct pieces *out,
                      struct error *err);
