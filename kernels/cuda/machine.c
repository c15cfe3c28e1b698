#include "machine.h"

/* Multiply-adds that one multiprocessor starts in a clock. FP16 is dense work on tensor cores. */
static const struct throughput {
    int arch, fp32, fp16;
} throughputs[] = {
    {30, 192, 0},    {35, 192, 0},     {37, 192, 0},     {50, 128, 0},    {52, 128, 0},    {60, 64, 0},
    {61, 128, 0},    {70, 64, 512},    {75, 64, 512},    {80, 64, 1024},  {86, 128, 512},  {89, 128, 512},
    {90, 128, 2048}, {100, 128, 4096}, {103, 128, 4096}, {120, 128, 512}, {121, 128, 512},
};

int gpu_arch(const struct gpu *gpu)
{
    return 10 * gpu->major + gpu->minor;
}

double gpu_peak_memory(const struct gpu *gpu)
{
    const double transfers_per_clock = 2;
    return transfers_per_clock * gpu->memory_clock_khz * gpu->memory_bus_bits / 8 / 1e6;
}

double gpu_peak_pcie(const struct gpu *gpu)
{
    static const double lane[] = {0, 0.25, 0.5, 0.985, 1.969, 3.938, 7.563};
    if (gpu->pcie_generation >= sizeof lane / sizeof *lane)
        return 0;
    return lane[gpu->pcie_generation] * gpu->pcie_lanes;
}

static struct throughput throughput_of(const struct gpu *gpu)
{
    for (size_t i = 0; i < sizeof throughputs / sizeof *throughputs; i++)
        if (throughputs[i].arch == gpu_arch(gpu))
            return throughputs[i];
    return (struct throughput){};
}

static double teraflops(const struct gpu *gpu, int multiply_adds)
{
    return 2.0 * multiply_adds * gpu->multiprocessors * gpu->clock_khz / 1e9;
}

double gpu_peak_fp32(const struct gpu *gpu)
{
    return teraflops(gpu, throughput_of(gpu).fp32);
}

double gpu_peak_fp16(const struct gpu *gpu)
{
    return teraflops(gpu, throughput_of(gpu).fp16);
}
