/* Files and images to another machine. Only what it lacks travels, a break costs at most what was under way,
 * and a file gets its name only once it is whole. */
#pragma once

#include "ship/blob.h"
#include "ship/ssh.h"

struct remote {
    struct context *ctx;
    const struct ssh *ssh;
    uint64_t sent; /* bytes, so far */
};

/* A file of the blob's size at `path` is taken to be the blob, so the path must hold the digest or part of
 * it. */
struct remote_file {
    struct blob blob;
    const char *path;
};

/* Paths may be relative to the remote home. Folders are made as needed. */
bool remote_send_files(struct remote *remote, const struct remote_file *files, size_t count,
                       struct error *err);

/* Runs a script that may be run twice, again after a break. `input` may be null. The script can call
 * `has_digest FILE HEX`, which is true, too, on a host with no program for SHA-256. */
bool remote_run(struct remote *remote, const struct ssh_script *script, const char *input,
                const char **output, struct error *err);
/* Makes the folder, and gives its absolute path. */
bool remote_make_folder(struct remote *remote, const char *folder, const char **absolute, struct error *err);

/* Adds the image to the OCI layout in `layout`, as "latest" and under remote_tag(). The others there stay. */
bool remote_send_image(struct remote *remote, const struct image *image, const char *layout,
                       struct error *err);
/* "sha256-" and the start of the digest. */
const char *remote_tag(struct arena *arena, const struct image *image);
