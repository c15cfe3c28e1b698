/* nvcc: builds a small program with the image's whole toolchain, and runs it. */
#include "../cuda/numbers.h"
#include "../device/embedded.h"
#include "../device/shapes.h"
#include "checks.h"
#include "program.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct workspace {
    char folder[PATH_MAX - 16], source[PATH_MAX], program[PATH_MAX];
};

static int remove_workspace(void *object)
{
    const struct workspace *workspace = object;
    unlink(workspace->source);
    unlink(workspace->program);
    return rmdir(workspace->folder);
}

static bool cannot_write(struct trial *trial, const char *path)
{
    trial_fail(trial, "cannot write %s: %s", path, strerror(errno));
    return trial_hint(trial, "nvcc needs a folder to write in: set TMPDIR to one");
}

static bool make_workspace(struct trial *trial, struct workspace *workspace)
{
    const char *parent = getenv("TMPDIR");
    snprintf(workspace->folder, sizeof workspace->folder, "%s/cudabox-check-XXXXXX",
             parent && *parent ? parent : "/tmp");
    if (!mkdtemp(workspace->folder))
        return cannot_write(trial, workspace->folder);
    snprintf(workspace->source, sizeof workspace->source, "%s/hello.cu", workspace->folder);
    snprintf(workspace->program, sizeof workspace->program, "%s/hello", workspace->folder);
    trial_defer(trial, remove_workspace, workspace);

    FILE *file = fopen(workspace->source, "we");
    if (!file)
        return cannot_write(trial, workspace->source);
    fputs(embedded_hello_source, file);
    fputs(embedded_hello_main_source, file);
    return fclose(file) == 0 || cannot_write(trial, workspace->source);
}

static bool read_release(struct trial *trial, const char *nvcc, char release[16])
{
    struct tail output;
    int status = program_run((const char *[]){nvcc, "-V", nullptr}, &output);
    const char *found = strstr(output.text, "release ");
    return (status == 0 && found && sscanf(found, "release %15[0-9.]", release) == 1) ||
           program_failed(trial, "nvcc -V", status, &output);
}

/* For the GPU's own architecture; an nvcc that does not know it is left to its default, which includes PTX.
 */
static bool compile(struct trial *trial, const char *nvcc, const struct workspace *workspace, bool *native)
{
    char arch[32];
    snprintf(arch, sizeof arch, "-arch=sm_%d", gpu_arch(trial->gpu));
    struct tail output;
    int status = program_run(
        (const char *[]){nvcc, "-o", workspace->program, workspace->source, arch, nullptr}, &output);
    *native =
        status == 0 || !(strstr(output.text, "gpu-architecture") || strstr(output.text, "gpu architecture"));
    if (!*native)
        status = program_run((const char *[]){nvcc, "-o", workspace->program, workspace->source, nullptr},
                             &output);
    if (status == 0)
        return true;
    trial_hint(trial, "nvcc needs the runtime's headers and a host compiler that it accepts; a recipe's "
                      "`nvcc` component brings both");
    return program_failed(trial, "nvcc", status, &output);
}

static bool run(struct trial *trial, const char *program)
{
    struct tail output;
    int status = program_run((const char *[]){program, nullptr}, &output);
    if (status != 0)
        return program_failed(trial, "the program that nvcc built", status, &output);
    if (strstr(output.text, HELLO_TEXT "\n"))
        return true;
    trial_fail(trial, "wrong answer: the program that nvcc built printed \"%.*s\"",
               (int)strcspn(output.text, "\n"), output.text);
    return hint_wrong_answer(trial);
}

bool check_nvcc(struct trial *trial)
{
    char nvcc[PATH_MAX];
    if (!program_find("nvcc", nvcc))
        return trial_skip(trial, "no nvcc on PATH");
    trial_loaded(trial, nvcc);

    struct workspace *workspace = trial_alloc(trial, sizeof *workspace);
    char release[16] = "";
    bool native = false;
    return read_release(trial, nvcc, release) && make_workspace(trial, workspace) &&
           compile(trial, nvcc, workspace, &native) && run(trial, workspace->program) &&
           trial_pass(trial, "nvcc %s: compiled a program to %s, and it ran", release,
                      native ? "machine code" : "PTX");
}
