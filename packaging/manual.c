/* Usage: manual SCHEMA FOLDER
 * Writes the man pages: cudabox(1) and one for each command from the command tables, and cudabox-recipe(5)
 * from the recipes' JSON Schema. */
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"

#include <ctype.h>
#include <string.h>

static const char *const variables[][2] = {
    {"CUDABOX_CACHE", "the cache folder; by default `~/.cache/cudabox`"},
    {"CUDABOX_CACHE_LIMIT", "the size that the cache is pruned to"},
    {"CUDABOX_MIRROR_SOURCE", "the address of a package source; `cudabox probe` lists the sources"},
    {"CUDABOX_RETRIES", "how many times a failed transfer is tried again"},
    {"CUDABOX_TIMEOUT", "the seconds for which a transfer may stand still"},
    {"CUDABOX_PLAIN_HTTP", "the registries to reach without TLS, as HOST[:PORT],..."},
    {"CUDABOX_ENVS", "where `env` and `use` keep environments; by default `~/.local/share/cudabox/envs`"},
    {"CUDABOX_DRIVER_ROOT", "the folder that holds the NVIDIA driver's files, if it is not `/`"},
    {"CUDA_VISIBLE_DEVICES", "the GPUs that `run` and `check` use"},
    {"SSL_CERT_FILE", "the certificate authorities to trust"},
    {"NO_COLOR", "print no colours"},
};
static const char *const statuses[][2] = {
    {"0", "done"},
    {"1", "failed"},
    {"2", "bad usage, or a bad recipe"},
    {"3", "a check failed"},
    {"4", "`check` found no GPU"},
};

/* What stands between backquotes becomes bold. */
static void add_text(struct buf *page, const char *text)
{
    bool bold = false;
    for (; *text; text++)
        if (*text == '`')
            buf_add_text(page, (bold = !bold) ? "\\fB" : "\\fR");
        else if (*text == '-' || *text == '\\')
            buf_add_text(page, *text == '-' ? "\\-" : "\\e");
        else
            buf_add(page, *text == '\n' ? " " : text, 1);
}

static void add_line(struct buf *page, const char *request, const char *text)
{
    buf_printf(page, "%s%s\\&", request, *request ? "\n" : "");
    add_text(page, text);
    buf_add_text(page, "\n");
}

static void add_item(struct buf *page, const char *term, const char *text)
{
    add_line(page, ".TP", term);
    add_line(page, "", text);
}

static void begin(struct arena *arena, struct buf *page, const char *name, int section, const char *summary)
{
    char *title = arena_strdup(arena, name);
    for (char *at = title; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    buf_printf(page, ".TH %s %d \"\" \"cudabox " CUDABOX_VERSION "\"\n.SH NAME\n%s \\- ", title, section,
               name);
    add_text(page, summary);
    buf_add_text(page, "\n");
}

static void add_options(struct arena *arena, struct buf *page, const struct option_spec *option)
{
    for (; option && option->name; option++)
        add_item(page,
                 arena_printf(arena, "%s`--%s`%s%s",
                              option->letter ? arena_printf(arena, "`-%c`, ", option->letter) : "",
                              option->name, option->value ? " " : "", option->value ? option->value : ""),
                 option->help);
}

static void add_table(struct arena *arena, struct buf *page, const char *heading,
                      const char *const (*rows)[2], size_t count)
{
    buf_printf(page, ".SH %s\n", heading);
    for (size_t i = 0; i < count; i++)
        add_item(page, arena_printf(arena, "`%s`", rows[i][0]), rows[i][1]);
}

#define TARGETS                                                                                              \
    "TARGET is a recipe, which is built first if needed, an output folder, `oci:`DIR or `docker://`REF."

static void describe_tool(struct arena *arena, struct buf *page)
{
    begin(arena, page, "cudabox", 1, "build CUDA container images, and prove them on a GPU");
    add_line(page, ".SH SYNOPSIS", "`cudabox` COMMAND [OPTIONS]");
    add_line(
        page, ".SH DESCRIPTION",
        "cudabox turns a short recipe into a reproducible OCI image and root file system. Building needs no "
        "root, daemon, GPU or CUDA. Results go to stdout, and progress to stderr.");
    add_line(page, ".PP", TARGETS);
    buf_add_text(page, ".SH COMMANDS\n");
    for (const struct command *const *command = commands; *command; command++)
        add_item(page, arena_printf(arena, "`cudabox-%s`(1)", (*command)->name), (*command)->summary);
    buf_add_text(page, ".SH OPTIONS\n");
    add_options(arena, page, common_options);
    add_table(arena, page, "ENVIRONMENT", variables, ARRAY_LEN(variables));
    add_table(arena, page, "EXIT STATUS", statuses, ARRAY_LEN(statuses));
    add_line(page, ".PP", "`run` gives the status of its command.");
    add_line(page, ".SH SEE ALSO", "`cudabox-recipe`(5), and the guides in `share/doc/cudabox`");
}

static void describe_command(struct arena *arena, struct buf *page, const struct command *command)
{
    begin(arena, page, arena_printf(arena, "cudabox-%s", command->name), 1, command->summary);
    add_line(page, ".SH SYNOPSIS",
             arena_printf(arena, "`cudabox %s` %s [OPTIONS]%s", command->name, command->operands,
                          command->takes_command ? " [`--` COMMAND...]" : ""));
    if (strstr(command->operands, "TARGET"))
        add_line(page, ".PP", TARGETS);
    buf_add_text(page, ".SH OPTIONS\n");
    add_options(arena, page, command->options);
    add_options(arena, page, common_options);
    add_line(page, ".SH SEE ALSO", "`cudabox`(1), `cudabox-recipe`(5)");
}

static void describe_recipe(struct arena *arena, struct buf *page, json_t *schema)
{
    begin(arena, page, "cudabox-recipe", 5, "the JSON file that describes a CUDA image");
    add_line(page, ".SH DESCRIPTION",
             "Only `toolkit` or `driver` is required. Paths are relative to the recipe.");
    buf_add_text(page, ".SH KEYS\n");
    const char *key;
    const json_t *property;
    json_object_foreach(json_object_get(schema, "properties"), key, property)
        if (json_text(property, "description"))
            add_item(page, arena_printf(arena, "`%s`", key), json_text(property, "description"));
    add_line(page, ".SH EXAMPLES",
             "{\"driver\": \"535\", \"toolkit\": \"12.2\", \"cudnn\": \"9\", \"components\": [\"nvcc\"]}");
    add_line(page, ".SH SEE ALSO", "`cudabox`(1), `cudabox-init`(1), `cudabox-build`(1)");
}

static bool finish(struct buf *page, const char *path, struct error *err)
{
    bool written = file_write(path, buf_bytes(page), 0666, err);
    buf_release(page);
    return written;
}

static bool write_pages(const char *schema_file, const char *folder, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct buf page = {};
    for (const struct command *const *command = commands; *command; command++) {
        describe_command(arena, &page, *command);
        if (!finish(&page, arena_printf(arena, "%s/cudabox-%s.1", folder, (*command)->name), err))
            return false;
    }
    json_t *schema;
    describe_tool(arena, &page);
    if (!finish(&page, path_join(arena, folder, "cudabox.1"), err) ||
        !json_read_file(arena, schema_file, &schema, err))
        return false;
    describe_recipe(arena, &page, schema);
    return finish(&page, path_join(arena, folder, "cudabox-recipe.5"), err);
}

int main(int argc, char **argv)
{
    scoped_error struct error err = {};
    if (argc == 3 ? write_pages(argv[1], argv[2], &err)
                  : error_set(&err, ERROR_USAGE, "name a schema and a folder"))
        return 0;
    error_print(&err);
    return error_exit_status(&err);
}
