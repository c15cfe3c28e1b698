/* Python's frameworks: the image's interpreter runs frameworks.py, which prints what it found. */
#include "../cuda/numbers.h"
#include "../device/embedded.h"
#include "checks.h"
#include "program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Copies the rest of the line "cudabox-check KEY: ...", if the script printed one. */
static bool reported(const struct tail *output, const char *key, char text[PATH_MAX])
{
    char prefix[64];
    snprintf(prefix, sizeof prefix, "cudabox-check %s: ", key);
    const char *found = strstr(output->text, prefix);
    if (!found)
        return false;
    found += strlen(prefix);
    snprintf(text, PATH_MAX, "%.*s", (int)strcspn(found, "\n"), found);
    return true;
}

/* Left alone, JAX and TensorFlow take most of the card's memory, and CuPy and Python write caches. */
static void ask_for_modesty(void)
{
    setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false", 1);
    setenv("TF_FORCE_GPU_ALLOW_GROWTH", "true", 1);
    setenv("CUPY_CACHE_IN_MEMORY", "1", 1);
    setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
}

static bool check_framework(struct trial *trial, const char *module)
{
    char python[PATH_MAX];
    if (!program_find("python3", python))
        return trial_skip(trial, "no python3 on PATH");

    struct tail output;
    char text[PATH_MAX];
    ask_for_modesty();
    int status =
        program_run((const char *[]){python, "-c", embedded_frameworks_source, module, nullptr}, &output);
    if (reported(&output, "loaded", text))
        trial_loaded(trial, text);

    if (status == 0 && reported(&output, "passed", text))
        return trial_pass(trial, "%s", text);
    if (status == 0 && reported(&output, "skipped", text))
        return trial_skip(trial, "%s", text);
    if (reported(&output, "wrong", text)) {
        trial_fail(trial, "wrong answer: %s", text);
        return hint_wrong_answer(trial);
    }
    trial_hint(trial,
               "`cudabox check --static` on this image shows whether %s's libraries load, and whether they "
               "fit this GPU and driver",
               module);
    return program_failed(trial, "python3", status, &output);
}

bool check_pytorch(struct trial *trial)
{
    return check_framework(trial, "torch");
}

bool check_cupy(struct trial *trial)
{
    return check_framework(trial, "cupy");
}

bool check_jax(struct trial *trial)
{
    return check_framework(trial, "jax");
}

bool check_tensorflow(struct trial *trial)
{
    return check_framework(trial, "tensorflow");
}
