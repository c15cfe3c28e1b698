#include "develop/ide.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "develop/wrappers.h"
#include "fetch/reference.h"
#include "format/jsonc.h"

#include <string.h>

/* What was wanted in each file last time, by which an entry that the user has not touched is known. */
#define PREVIOUS WRAPPERS_FOLDER "/written.json"
#define CLANGD_START "--- # from `cudabox ide`, which rewrites this part\n"
#define CLANGD_END "# end of cudabox's part\n"

struct configuring {
    struct arena *arena;
    const struct ide_order *order;
    json_t *previous, *wanted; /* path → document */
    struct map contents;       /* path → its new text */
    struct ide_result *result;
};

static const char *in_project(const struct configuring *self, const char *path)
{
    return path_join(self->arena, self->order->folder, path);
}

static bool read_existing(const struct configuring *self, const char *path, struct bytes *out,
                          struct error *err)
{
    *out = text_bytes("");
    return file_read(self->arena, in_project(self, path), LIMIT_DOCUMENT_SIZE, out, err) ||
           error_catch(err, ERROR_NOT_FOUND);
}

static void plan_text(struct configuring *self, const char *path, struct bytes before, const char *after)
{
    if (!text_equal((const char *)before.data, after))
        map_put(self->arena, &self->contents, path, after);
}

static bool plan_json(struct configuring *self, const char *path, json_t *wanted, struct error *err)
{
    struct jsonc_merge merge = {path, .wanted = wanted, .previous = json_object_get(self->previous, path)};
    struct bytes merged;
    struct strv kept = {};
    if (!read_existing(self, path, &merge.text, err))
        return false;
    if (!jsonc_merge(self->arena, &merge, &merged, &kept, err))
        return error_hint(err, "mend that file, or move it away; nothing was changed");
    vec_each(name, &kept)
        vec_push(self->arena, &self->result->kept, arena_printf(self->arena, "your `%s` in %s", *name, path));
    json_object_set(self->wanted, path, wanted);
    plan_text(self, path, merge.text, (const char *)merged.data);
    return true;
}

static json_t *template(struct arena *arena, const char *name)
{
    return json_keep(arena,
                     json_loads((const char *)embedded_file(path_join(arena, "ide", name)).data, 0, nullptr));
}

/* cppdbg gives the program a terminal of this machine, unless it is told that gdb is at the end of a pipe. */
static void debug_through_pipe(json_t *launch)
{
    size_t i;
    json_t *configuration;
    json_array_foreach(json_object_get(launch, "configurations"), i, configuration)
        if (json_object_del(configuration, "miDebuggerPath") == 0)
            json_object_set_new(configuration, "pipeTransport",
                                json_pack("{s:s, s:s, s:[s], s:s}", "pipeCwd", "${workspaceFolder}",
                                          "pipeProgram", "/bin/sh", "pipeArgs", "-c", "debuggerPath",
                                          WRAPPERS_FOLDER "/bin/gdb"));
}

static bool plan_vscode(struct configuring *self, struct error *err)
{
    static const char *const names[] = {"tasks.json", "launch.json", "c_cpp_properties.json",
                                        "extensions.json"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        json_t *wanted = template(self->arena, names[i]);
        if (self->order->on.len)
            debug_through_pipe(wanted);
        if (!plan_json(self, path_join(self->arena, ".vscode", names[i]), wanted, err))
            return false;
    }
    return true;
}

/* Beside a container of the user's own, it is a second one to choose from. */
static bool plan_container(struct configuring *self, struct error *err)
{
    struct arena *arena = self->arena;
    const struct env *env = self->order->env;
    const char *path = ".devcontainer/devcontainer.json";
    struct bytes existing;
    if (!read_existing(self, path, &existing, err))
        return false;
    if ((existing.len && !strstr((const char *)existing.data, IN_CONTAINER)) ||
        file_exists(in_project(self, ".devcontainer.json")))
        path = ".devcontainer/cudabox/devcontainer.json";

    const char *image = reference_name_from(arena, env->name),
               *inside = text_after(env->origin, self->order->folder);
    struct strv push = {};
    strv_add(arena, &push, "cudabox", "push",
             inside && *inside == '/' ? arena_printf(arena, ".%s", inside) : env->origin,
             arena_printf(arena, "docker:%s", image));
    json_t *wanted =
        json_pack("{s:s, s:s, s:s, s:{s:s}, s:{s:s}, s:{s:{s:O}}}", "name", env->name, "image", image,
                  "initializeCommand", text_shell_command(arena, &push), "hostRequirements", "gpu",
                  "optional", "containerEnv", IN_CONTAINER, "1", "customizations", "vscode", "extensions",
                  json_object_get(template(arena, "extensions.json"), "recommendations"));
    return plan_json(self, path, json_keep(arena, wanted), err);
}

static const char *preset_text(struct arena *arena, const char *text)
{
    scoped_buf struct buf escaped = {};
    for (; *text; text++)
        buf_add(&escaped, *text == '$' ? "${dollar}" : text, *text == '$' ? strlen("${dollar}") : 1);
    return buf_to_text(&escaped, arena);
}

/* CMake takes its compilers, the toolkit and the architectures from the variables. */
static bool plan_presets(struct configuring *self, struct error *err)
{
    struct arena *arena = self->arena;
    json_t *variables = json_object();
    map_each(variable, &self->order->env->variables) {
        const char *name = variable->key, *value = preset_text(arena, variable->value);
        /* An empty item would stand for the current folder, so only PATH, which is always set, is extended.
         */
        json_object_set_new(variables, name,
                            json_sprintf("%s%s", value, text_equal(name, "PATH") ? ":$penv{PATH}" : ""));
    }
    json_t *wanted =
        json_pack("{s:i, s:[{s:s, s:s, s:{s:s, s:s}, s:o}], s:[{s:s, s:s}]}", "version", 3,
                  "configurePresets", "name", "cudabox", "binaryDir", "${sourceDir}/build/cudabox",
                  "cacheVariables", "CMAKE_BUILD_TYPE", "Debug", "CMAKE_CUDA_FLAGS_DEBUG", "-g -G",
                  "environment", variables, "buildPresets", "name", "cudabox", "configurePreset", "cudabox");
    return plan_json(self, "CMakeUserPresets.json", json_keep(arena, wanted), err);
}

/* A JSON string is a YAML one too. */
static const char *yaml_flag(struct arena *arena, const char *flag, const char *toolkit, const char *folder)
{
    return json_compact(arena, json_keep(arena, json_sprintf("%s%s%s", flag, toolkit, folder)));
}

/* clangd reads a series of YAML documents, so ours need not merge with the user's. */
static bool plan_clangd(struct configuring *self, struct error *err)
{
    struct arena *arena = self->arena;
    struct bytes existing;
    if (!read_existing(self, ".clangd", &existing, err))
        return false;
    /* Only the last part is ours: one before it has lost its end mark to an edit. */
    const char *text = (const char *)existing.data, *start = nullptr;
    for (const char *mark = text; (mark = strstr(mark, CLANGD_START)); mark++)
        start = mark;
    const char *end = start ? strstr(start, CLANGD_END) : nullptr;
    const char *toolkit = in_project(self, WRAPPERS_FOLDER "/cuda");
    size_t head = end ? (size_t)(start - text) : existing.len;
    const char *merged =
        arena_printf(arena,
                     "%.*s%s" CLANGD_START
                     "CompileFlags:\n  Add: [%s, %s]\n---\nIf:\n  PathMatch: '.*\\.cuh?'\nCompileFlags:\n"
                     "  Add: [-xcuda, %s, --no-cuda-version-check, -nocudalib]\n"
                     "  Remove: [-G, -ccbin*, -forward-unknown-to-host-compiler, -gencode*, "
                     "--generate-code*, --expt-*, -rdc*, -Xcompiler*]\n" CLANGD_END "%s",
                     (int)head, text, head && text[head - 1] != '\n' ? "\n" : "",
                     yaml_flag(arena, "-isystem", toolkit, "/include"),
                     yaml_flag(arena, "-isystem", toolkit, "/include/cccl"),
                     yaml_flag(arena, "--cuda-path=", toolkit, ""), end ? end + strlen(CLANGD_END) : "");
    plan_text(self, ".clangd", existing, merged);
    return true;
}

/* A file keeps its mode, and one that is a link stays one. */
static bool save(const struct configuring *self, const char *path, const char *text, struct error *err)
{
    const char *real = file_real_path(self->arena, in_project(self, path));
    struct stat status = {.st_mode = 0666};
    bool existed = real && stat(real, &status) == 0;
    if (!file_write(real ? real : in_project(self, path), text_bytes(text), status.st_mode & ACCESSPERMS,
                    err))
        return false;
    if (existed)
        chmod(real, status.st_mode & ACCESSPERMS);
    vec_push(self->arena, &self->result->written, path);
    return true;
}

bool ide_configure(struct arena *arena, const struct ide_order *order, struct ide_result *out,
                   struct error *err)
{
    *out = (struct ide_result){};
    if (!json_keep(arena, json_string(order->folder)))
        return error_set(err, ERROR_USAGE, "editors' files cannot name the folder `%s`, which is not UTF-8",
                         text_printable(arena, order->folder));
    struct configuring self = {arena, order, .wanted = json_keep(arena, json_object()), .result = out};
    if (!json_read_file(arena, in_project(&self, PREVIOUS), &self.previous, err))
        error_clear(err);
    if (!plan_vscode(&self, err) || !plan_container(&self, err) || !plan_presets(&self, err) ||
        !plan_clangd(&self, err) || !wrappers_write(arena, order, err))
        return false;
    map_each(file, &self.contents)
        if (!save(&self, file->key, file->value, err))
            return false;
    return json_write_file(in_project(&self, PREVIOUS), self.wanted, err);
}
