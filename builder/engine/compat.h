/* NVIDIA's forward-compatibility driver: a newer libcuda, in the image, that works over some older drivers.
 */
#pragma once

#include "engine/host.h"

struct compat {
    const char *on_host, *in_image; /* its folder */
    const char *version;
};

/* Whether the image unpacked at `root` has one. */
bool compat_find(struct arena *arena, const char *root, struct compat *out);
/* Whether to use it in place of the host's. Where it does not suit, CUDA would fail with error 803 or 804. */
bool compat_suits(struct arena *arena, const struct compat *compat, const struct host *host);
