/* A conda package's container and its info/ folder: what to install, and how. */
#pragma once

#include "base/json.h"
#include "format/tar.h"

/* Where the compressed tar archives lie in the package. In a .tar.bz2 both are the whole file. */
struct conda_part {
    uint64_t offset, size;
};

struct conda_file {
    const char *placeholder; /* Null if it has none */
    bool is_binary, is_directory;
    uint64_t size; /* as listed, unchecked; 0 for a link or if unknown */
};

struct conda_info {
    struct conda_part metadata, payload;
    json_t *index;    /* info/index.json */
    struct map files; /* path in the package → struct conda_file */
    bool noarch_python;
    struct strv entry_points;
};

bool conda_info_read(struct arena *arena, int fd, const char *file_name, struct conda_info *out,
                     struct error *err);
/* Whether the .conda in `verified` gives the same `info` as `fd` did. */
bool conda_info_confirm(struct arena *arena, const struct conda_info *info, int fd, int verified,
                        struct error *err);
