#include "assemble/slim.h"

#include "base/path.h"
#include "base/text.h"
#include "convert/deb.h"

#include <string.h>

/* What the packages' scripts copy into place. */
static const struct {
    const char *path, *from;
} copies[] = {
    {"etc/group", "usr/share/base-passwd/group.master"},
    {"etc/nsswitch.conf", "usr/share/libc-bin/nsswitch.conf"},
    {"etc/passwd", "usr/share/base-passwd/passwd.master"},
    {"etc/profile", "usr/share/base-files/profile"},
    {"root/.bashrc", "usr/share/base-files/dot.bashrc"},
    {"root/.profile", "usr/share/base-files/dot.profile"},
};

static const struct {
    const char *path, *text;
} links[] = {
    {"etc/mtab", "../proc/self/mounts"},
    {"etc/ssl/cert.pem", "certs/ca-certificates.crt"},
    {"usr/bin/awk", "mawk"},
    {"usr/bin/nawk", "mawk"},
    {"usr/bin/which", "which.debianutils"},
};

static const char *const empty_folders[] = {
    "dev",
    "etc/opt",
    "etc/profile.d",
    "home",
    "media",
    "mnt",
    "opt",
    "proc",
    "run",
    "srv",
    "sys",
    "usr/local/bin",
    "usr/local/etc",
    "usr/local/include",
    "usr/local/lib",
    "usr/local/sbin",
    "usr/local/share",
    "usr/local/src",
    "var/cache",
    "var/log",
    "var/opt",
};

void slim_start(const struct tree *tree, struct draft *draft)
{
    for (const char *const *folder = deb_merged_folders; *folder; folder++) {
        const char *merged = path_join(draft->arena, "usr", *folder);
        if (tree_find(tree, merged) && !tree_find_link(tree, *folder))
            draft_symlink(draft, *folder, merged);
    }
    /* Engines that keep the root read-only can mount only on what is there. */
    draft_text(draft, "etc/hostname", "");
    draft_text(draft, "etc/hosts", "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n");
    draft_text(draft, "etc/resolv.conf", "");
}

static void add_skeleton(struct draft *draft)
{
    for (size_t i = 0; i < ARRAY_LEN(empty_folders); i++)
        draft_folder(draft, empty_folders[i], 0755);
    draft_folder(draft, "root", 0700);
    draft_folder(draft, "tmp", 01777);
    draft_folder(draft, "var/tmp", 01777);
    for (size_t i = 0; i < ARRAY_LEN(links); i++)
        draft_symlink(draft, links[i].path, links[i].text);
    draft_text(draft, "etc/shells", "/bin/sh\n/bin/bash\n/bin/dash\n");
}

static bool add_copies(const struct tree *tree, struct draft *draft, struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(copies); i++) {
        struct bytes content;
        if (!tree_read_file(tree, copies[i].from, &content, err))
            return false;
        draft_file(draft, copies[i].path, 0644, content);
    }
    return true;
}

/* Joins the files below `folder` whose names have this ending, each followed by `after`. */
static bool add_joined(const struct tree *tree, const char *folder, const char *ending, const char *after,
                       const char *path, struct draft *draft, struct error *err)
{
    scoped_buf struct buf joined = {};
    struct nodes nodes = tree_descendants(draft->arena, tree_find(tree, folder));
    vec_each(node, &nodes) {
        struct bytes content;
        if (!text_ends_with((*node)->path, ending))
            continue;
        if (!tree_read_file(tree, (*node)->path, &content, err))
            return false;
        buf_printf(&joined, "%s\n%s", text_trim(draft->arena, (const char *)content.data), after);
    }
    draft_file(draft, path, 0644, buf_to_bytes(&joined, draft->arena));
    return true;
}

bool slim_configure(const struct tree *tree, struct draft *draft, struct error *err)
{
    slim_start(tree, draft);
    add_skeleton(draft);
    draft_text(draft, DEB_INFO_FOLDER "/format", "1\n");
    return (add_copies(tree, draft, err) &&
            add_joined(tree, "usr/share/ca-certificates", ".crt", "", "etc/ssl/certs/ca-certificates.crt",
                       draft, err) &&
            add_joined(tree, DEB_INFO_FOLDER, DEB_CONTROL_ENDING, "Status: install ok installed\n\n",
                       "var/lib/dpkg/status", draft, err)) ||
           error_context(err, "configuring the slim base");
}
