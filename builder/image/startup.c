#include "image/startup.h"

#include "base/path.h"
#include "base/text.h"

#include <string.h>

/* /etc/environment has no quoting, and enroot expands ${NAME} in it from the host. */
static bool fits_environment_file(const char *value)
{
    return !strpbrk(value, "$\\\"'#`\r\n");
}

static void add_export(struct arena *arena, struct buf *script, const struct map_entry *variable,
                       bool unless_set)
{
    if (unless_set)
        buf_printf(script, "[ \"${%s+set}\" ] || ", variable->key);
    buf_printf(script, "export %s=%s\n", variable->key, text_shell_quote(arena, variable->value));
}

static void add_exec(struct arena *arena, struct buf *script, const struct image *image)
{
    if (image->cmd.len)
        buf_printf(script, "[ $# -gt 0 ] || set -- %s\n", text_shell_command(arena, &image->cmd));
    buf_printf(script, "exec %s%s\"$@\"\n", text_shell_command(arena, &image->entrypoint),
               image->entrypoint.len ? " " : "");
}

/* /etc/profile has just replaced PATH. The rest may have been set on purpose by whoever started the
 * container. */
static void write_profile(const struct image *image, struct draft *draft)
{
    scoped_buf struct buf script = {};
    map_each(variable, &image->env)
        if (text_is_identifier(variable->key))
            add_export(draft->arena, &script, variable, !text_equal(variable->key, "PATH"));
    draft_text(draft, "etc/profile.d/cudabox.sh", buf_to_text(&script, draft->arena));
}

/* `earlier` is what /etc/environment held. Its other lines stay, since a step or `files` may have added them.
 */
static void write_for_enroot(const struct image *image, const char *earlier, struct draft *draft)
{
    struct arena *arena = draft->arena;
    scoped_buf struct buf environment = {};
    scoped_buf struct buf rc = {};
    struct strv lines = strv_split(arena, earlier, "\n");
    vec_each(line, &lines)
        if (!map_get_slice(&image->env, *line, strcspn(*line, "=")))
            buf_printf(&environment, "%s\n", *line);
    map_each(variable, &image->env)
        if (text_is_identifier(variable->key) && fits_environment_file(variable->value))
            buf_printf(&environment, "%s=%s\n", variable->key, (const char *)variable->value);
        else if (text_is_identifier(variable->key))
            add_export(arena, &rc, variable, true);
    if (image->workdir)
        buf_printf(&rc, "cd %s || exit\n", text_shell_quote(arena, image->workdir));
    /* pyxis skips the entrypoint by writing an `exec` into this file. */
    buf_add_text(&rc, "[ ! -s /etc/rc.local ] || . /etc/rc.local\n");
    add_exec(arena, &rc, image);
    draft_text(draft, "etc/environment", buf_to_text(&environment, arena));
    draft_text(draft, "etc/rc", buf_to_text(&rc, arena));
}

static void write_for_apptainer(const struct image *image, struct draft *draft)
{
    struct arena *arena = draft->arena;
    scoped_buf struct buf environment = {};
    scoped_buf struct buf runscript = {};
    map_each(variable, &image->env)
        if (text_is_identifier(variable->key))
            add_export(arena, &environment, variable, false);
    buf_add_text(&runscript, "#!/bin/sh\n");
    add_exec(arena, &runscript, image);
    draft_file(draft, ".singularity.d/env/10-docker2singularity.sh", 0755, buf_to_bytes(&environment, arena));
    draft_file(draft, ".singularity.d/runscript", 0755, buf_to_bytes(&runscript, arena));
    /* Where --nv mounts the driver. */
    draft_folder(draft, ".singularity.d/libs", 0755);
    draft_file(
        draft, ".singularity.d/env/99-base.sh", 0755,
        text_bytes("export LD_LIBRARY_PATH=\"${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/.singularity.d/libs\"\n"));
}

bool startup_write(const struct image *image, const struct tree *tree, struct draft *draft, struct error *err)
{
    struct bytes environment = text_bytes("");
    if (!tree_read_file(tree, "etc/environment", &environment, err) && !error_catch(err, ERROR_NOT_FOUND))
        return false;
    const char *workdir = image->workdir ? path_in_image(draft->arena, image->workdir) : nullptr;
    if (workdir && !tree_find(tree, workdir))
        draft_folder(draft, workdir, 0755);
    write_profile(image, draft);
    write_for_enroot(image, (const char *)environment.data, draft);
    write_for_apptainer(image, draft);
    return true;
}
