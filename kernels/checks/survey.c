/* Is there a driver, and which GPUs does it see? */
#include "../cuda/driver.h"
#include "../cuda/explain.h"
#include "checks.h"

#include <stdio.h>
#include <string.h>

struct nvml {
    struct library library;
    NVML_FUNCTIONS(API_POINTER)
};

/* nvmlBrandType_t, in the words of NVIDIA_REQUIRE_*. */
static const char *const brands[] = {
    "unknown", "quadro", "tesla",       "nvs",       "grid",      "geforce", "titan",      "vapps",    "vpc",
    "vcs",     "vws",    "cloudgaming", "quadrortx", "nvidiartx", "nvidia",  "geforcertx", "titanrtx",
};

static bool query_gpu(const struct driver *driver, int device, struct gpu *gpu)
{
    const struct {
        int attribute;
        int *value;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &gpu->major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &gpu->minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &gpu->multiprocessors},
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, &gpu->clock_khz},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &gpu->memory_clock_khz},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &gpu->memory_bus_bits},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, &gpu->compute_mode},
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (!CALL(driver, cuDeviceGetAttribute, wanted[i].value, wanted[i].attribute, device))
            return false;
    return CALL(driver, cuDeviceGetName, gpu->name, sizeof gpu->name - 1, device) &&
           CALL(driver, cuDeviceTotalMem_v2, &gpu->memory, device);
}

/* NVML ignores CUDA_VISIBLE_DEVICES, so the two libraries meet at the PCI address. */
static void query_nvml(const struct nvml *nvml, const char *pci_address, struct gpu *gpu)
{
    void *handle = nullptr;
    int brand = 0;
    if (!CALL(nvml, nvmlDeviceGetHandleByPciBusId_v2, pci_address, &handle))
        return;
    if (CALL(nvml, nvmlDeviceGetBrand, handle, &brand))
        snprintf(gpu->brand, sizeof gpu->brand, "%s", brands[(size_t)brand < COUNT_OF(brands) ? brand : 0]);
    if (CALL(nvml, nvmlDeviceGetMaxPcieLinkWidth, handle, &gpu->pcie_lanes))
        (void)CALL(nvml, nvmlDeviceGetMaxPcieLinkGeneration, handle, &gpu->pcie_generation);
}

/* For containers that were given CUDA but not NVML. */
static void read_kernel_module_version(struct machine *machine)
{
    FILE *file = fopen("/sys/module/nvidia/version", "re");
    if (!file)
        return;
    if (fscanf(file, "%31[0-9.]", machine->driver) != 1)
        *machine->driver = '\0';
    fclose(file);
}

static bool query_gpus(const struct driver *driver, struct machine *machine, int count)
{
    /* CUDA works without NVML, so what goes wrong with it is recorded aside and dropped. */
    static const struct library_spec spec = {.stem = "libnvidia-ml", .functions = NVML_FUNCTIONS(API_NAME)};
    struct result dropped = {};
    struct trial aside = {.machine = machine, .result = &dropped};
    struct nvml nvml = {};
    bool have_nvml = library_open(&aside, &spec, &nvml.library) && CALL(&nvml, nvmlInit_v2, );
    if (!have_nvml || !CALL(&nvml, nvmlSystemGetDriverVersion, machine->driver, sizeof machine->driver))
        read_kernel_module_version(machine);

    for (int i = 0; i < count; i++) {
        int device = 0;
        char pci_address[32] = "";
        if (!CALL(driver, cuDeviceGet, &device, i) || !query_gpu(driver, device, &machine->gpus[i]) ||
            !CALL(driver, cuDeviceGetPCIBusId, pci_address, sizeof pci_address, device))
            return false;
        if (have_nvml)
            query_nvml(&nvml, pci_address, &machine->gpus[i]);
    }
    machine->gpu_count = count;
    return true;
}

static bool open_driver(struct trial *trial, struct driver *driver)
{
    if (driver_open(trial, driver)) {
        memcpy(trial->machine->driver_path, trial->result->loaded, sizeof trial->machine->driver_path);
        return true;
    }
    if (trial->result->status != STATUS_SKIPPED)
        return false;

    trial->machine->no_gpu = true;
    trial_fail(trial, "no NVIDIA driver: libcuda.so.1 is not on the loader's path");
    return trial_hint(trial, "on a host with a GPU, start the container with it: `docker run --gpus all`, "
                             "`podman run --device nvidia.com/gpu=all` or `apptainer exec --nv`");
}

static bool start_driver(struct trial *trial, const struct driver *driver, int *count)
{
    if (!driver->cuInit)
        return library_lacks(&driver->library, "cuInit");

    int status = driver->cuInit(0);
    if (status == -1) /* what stubs returned before they had a code of their own */
        status = CUDA_ERROR_STUB_LIBRARY;
    trial->machine->no_gpu = status == CUDA_ERROR_NO_DEVICE;
    if (!library_status(&driver->library, "cuInit", status) || !CALL(driver, cuDeviceGetCount, count))
        return false;
    if (*count > 0)
        return true;

    trial->machine->no_gpu = true;
    explain_code(trial, CUDA_ERROR_NO_DEVICE);
    return trial_fail(trial, "the driver counts no GPU");
}

bool check_driver(struct trial *trial)
{
    struct machine *machine = trial->machine;
    struct driver driver = {};
    int count = 0;
    if (!open_driver(trial, &driver) || !start_driver(trial, &driver, &count))
        return false;
    if (count > MAX_GPUS) {
        trial_fail(trial, "%d GPUs are visible, and the suite takes at most %d", count, MAX_GPUS);
        return trial_hint(trial, "choose some with CUDA_VISIBLE_DEVICES");
    }

    return CALL(&driver, cuDriverGetVersion, &machine->cuda) && query_gpus(&driver, machine, count) &&
           trial_pass(trial, "%s, for CUDA up to %d.%d; %d GPU%s",
                      *machine->driver ? machine->driver : "unknown version", machine->cuda / 1000,
                      machine->cuda % 1000 / 10, count, count == 1 ? "" : "s");
}

bool check_device(struct trial *trial)
{
    const struct gpu *gpu = trial->gpu;
    trial_loaded(trial, trial->machine->driver_path);
    if (gpu->compute_mode == CU_COMPUTEMODE_PROHIBITED) {
        trial_fail(trial, "%s is set to refuse all computing", gpu->name);
        return trial_hint(trial, "an administrator can allow it with `nvidia-smi --compute-mode=DEFAULT`");
    }
    return trial_pass(trial, "%s, compute capability %d.%d, %zu MiB, %d SMs at %d MHz%s", gpu->name,
                      gpu->major, gpu->minor, gpu->memory / MIB, gpu->multiprocessors, gpu->clock_khz / 1000,
                      gpu->compute_mode == CU_COMPUTEMODE_DEFAULT ? "" : ", one process at a time");
}
