/* Does this host meet the image's NVIDIA_REQUIRE_* variables? Most engines no longer ask. */
#include "checks.h"
#include "requirement.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* NVIDIA's images list dozens of alternatives, of which the first is the one that people know. */
static void abbreviate(const char *expression, char *out, size_t size)
{
    expression += strspn(expression, " ");
    size_t first = strcspn(expression, " ");
    bool more = expression[first + strspn(expression + first, " ")] != '\0';
    snprintf(out, size, "%.*s%s", (int)first, expression, more ? " (or an alternative)" : "");
}

static bool gpu_meets(struct trial *trial, const struct gpu *gpu, const char *expression)
{
    const struct machine *machine = trial->machine;
    char cuda[32];
    char arch[32];
    char needs[256];
    snprintf(cuda, sizeof cuda, "%d.%d", machine->cuda / 1000, machine->cuda % 1000 / 10);
    snprintf(arch, sizeof arch, "%d.%d", gpu->major, gpu->minor);
    abbreviate(expression, needs, sizeof needs);
    const char *driver = *machine->driver ? machine->driver : "of unknown version";

    switch (requirement_evaluate(expression, &(struct host_facts){cuda, machine->driver, arch, gpu->brand})) {
    case VERDICT_MET:
        return trial_pass(trial, "driver %s meets %s", driver, needs);
    case VERDICT_UNKNOWN:
        trial_skip(trial, "the image needs %s, which cannot be judged without NVML", needs);
        return trial_hint(trial, "add `utility` to NVIDIA_DRIVER_CAPABILITIES");
    case VERDICT_INVALID:
        trial_fail(trial, "the image's requirement is not valid: %s", expression);
        return trial_hint(trial,
                          "write NVIDIA_REQUIRE_CUDA as in `driver>=535`, with no spaces inside a clause");
    case VERDICT_UNMET:
        break;
    }
    trial_fail(trial, "the image needs %s, but this host has driver %s (CUDA %s) and %s (arch %s)", needs,
               driver, cuda, gpu->name, arch);
    return trial_hint(
        trial, "upgrade the driver, or rebuild the image for this host: `cudabox init` writes a recipe "
               "that fits it");
}

/* Goes on after a requirement that cannot be judged, because a later one may fail outright. */
static void require(struct trial *trial, const char *expression)
{
    for (int i = 0; i < trial->machine->gpu_count && trial->result->status != STATUS_FAILED; i++) {
        struct result outcome = {};
        gpu_meets(&(struct trial){.machine = trial->machine, .result = &outcome}, &trial->machine->gpus[i],
                  expression);
        if (outcome.status != STATUS_PASSED || trial->result->status == STATUS_NONE)
            *trial->result = outcome;
    }
}

/* To NVIDIA's tools, CUDA_VERSION=12.4.1 with no requirement means cuda>=12.4. */
static void require_legacy(struct trial *trial, const char *cuda_version)
{
    char major[16];
    char minor[16] = "0";
    char expression[64];
    if (sscanf(cuda_version, "%15[0-9].%15[0-9]", major, minor) < 1)
        return;
    snprintf(expression, sizeof expression, "cuda>=%s.%s", major, minor);
    require(trial, expression);
}

bool check_floor(struct trial *trial)
{
    const char *disabled = getenv("NVIDIA_DISABLE_REQUIRE");
    if (disabled &&
        (strcmp(disabled, "1") == 0 || strcasecmp(disabled, "t") == 0 || strcasecmp(disabled, "true") == 0))
        return trial_skip(trial, "NVIDIA_DISABLE_REQUIRE is set");

    for (char **variable = environ; *variable; variable++) {
        const char *equals = strchr(*variable, '=');
        if (equals && equals[1] && starts_with(*variable, "NVIDIA_REQUIRE_") &&
            !starts_with(*variable, "NVIDIA_REQUIRE_JETPACK"))
            require(trial, equals + 1);
    }
    const char *cuda_version = getenv("CUDA_VERSION");
    if (cuda_version && !getenv("NVIDIA_REQUIRE_CUDA"))
        require_legacy(trial, cuda_version);

    if (trial->result->status == STATUS_NONE)
        return trial_skip(trial, "the image sets no NVIDIA_REQUIRE_CUDA");
    trial_loaded(trial, trial->machine->driver_path);
    return trial->result->status == STATUS_PASSED;
}
