/* What the driver says of this host. The `driver` check fills it in, and every later check reads it. */
#pragma once

#include <limits.h>
#include <stddef.h>

enum {
    MAX_GPUS = 64
};

struct gpu {
    char name[128];
    char brand[16]; /* as NVIDIA_REQUIRE_* spells it; empty without NVML */
    int major, minor;
    int multiprocessors, clock_khz;
    int memory_clock_khz, memory_bus_bits;
    int compute_mode;
    unsigned pcie_generation, pcie_lanes; /* 0 without NVML */
    size_t memory;
    size_t free_memory; /* 0 until a check has opened the runtime on it */
};

struct machine {
    bool no_gpu;     /* there is no driver, or it sees no GPU; as opposed to a driver that is broken */
    char driver[32]; /* "580.65.06"; empty if unknown */
    char driver_path[PATH_MAX];
    int cuda; /* the highest CUDA that the driver supports, as 1000 * major + 10 * minor */
    int gpu_count;
    struct gpu gpus[MAX_GPUS];
};

/* 90 for compute capability 9.0. */
int gpu_arch(const struct gpu *gpu);

/* The card's peaks by its own clocks and widths, in GB/s and TFLOP/s; 0 if unknown. */
double gpu_peak_memory(const struct gpu *gpu);
double gpu_peak_pcie(const struct gpu *gpu);
double gpu_peak_fp32(const struct gpu *gpu);
double gpu_peak_fp16(const struct gpu *gpu);
