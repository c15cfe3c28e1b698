/* This host's GPUs and driver. The driver's own code runs only in another process, nvidia-smi. */
#pragma once

#include "base/json.h"

struct host_gpu {
    const char *name;       /* "NVIDIA H100 80GB HBM3"; with no driver, what PCI's tables say */
    const char *capability; /* "9.0"; null if the driver cannot tell */
    const char *uuid, *bus; /* either may be null */
    const char *device;     /* "/dev/nvidia0"; null on WSL and with no driver */
    uint64_t memory;        /* in bytes; 0 if unknown */
};

struct host {
    const char *arch;   /* "amd64" or "arm64" */
    const char *driver; /* "580.65.06"; null if none is loaded */
    const char *cuda;   /* the highest CUDA that the driver reports, "13.0"; null if unknown */
    bool is_wsl;
    VEC(struct host_gpu) gpus; /* in nvidia-smi's order; those on the PCI bus if no driver is loaded */
};

/* Asks nvidia-smi, which can take a second. A host with no GPU is no error. */
struct host host_probe(struct arena *arena);
/* Reads only what the kernel publishes, so it is quick, but gives no capability, memory or highest CUDA. */
struct host host_glance(struct arena *arena);
/* Whether a driver is loaded and this process has a GPU's device. */
bool host_has_gpu(const struct host *host);

/* Where the host keeps `path`, one of the driver's: below $CUDABOX_DRIVER_ROOT if that is set. */
const char *host_path(struct arena *arena, const char *path);
/* One of the driver's programs, such as nvidia-smi, or null. */
const char *host_program(struct arena *arena, const char *name);

/* A new reference, and the reverse. The strings stay the document's. */
json_t *host_to_json(const struct host *host);
struct host host_from_json(struct arena *arena, const json_t *document);
