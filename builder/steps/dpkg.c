#include "steps/dpkg.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "steps/step.h"

#include <string.h>

#define DEBS_FOLDER "/run/debs"
#define LARGEST_KEY_FILE (64 * KIB)

struct closure {
    struct arena *arena;
    struct map offered; /* a real or provided name → a package that has it */
    struct map taken;   /* the same, of those in the closure */
};

static const char *name_in(struct arena *arena, const char *relation)
{
    relation += strspn(relation, " ");
    return arena_copy(arena, relation, strcspn(relation, " (:"));
}

static void add_names(struct arena *arena, struct map *names, const struct package *package)
{
    map_put(arena, names, package->name, package);
    struct strv provides = json_strings(arena, package->details, "provides");
    vec_each(provided, &provides) {
        const char *name = name_in(arena, *provided);
        if (!map_get(names, name))
            map_put(arena, names, name, package);
    }
}

static const struct package *find_alternative(struct arena *arena, const struct map *names,
                                              const char *relation)
{
    struct strv alternatives = strv_split(arena, relation, "|");
    vec_each(alternative, &alternatives) {
        const struct package *package = map_get(names, name_in(arena, *alternative));
        if (package)
            return package;
    }
    return nullptr;
}

static void take(struct closure *closure, const struct package *package)
{
    if (!package || map_get(&closure->taken, package->name) == package)
        return;
    add_names(closure->arena, &closure->taken, package);
    struct strv depends = json_strings(closure->arena, package->details, "depends");
    vec_each(relation, &depends)
        if (!find_alternative(closure->arena, &closure->taken, *relation))
            take(closure, find_alternative(closure->arena, &closure->offered, *relation));
}

void dpkg_split(struct arena *arena, const struct packages *locked, struct packages *essential,
                struct packages *rest)
{
    struct closure closure = {arena};
    vec_each(package, locked)
        if (package->kind == PACKAGE_DEB)
            add_names(arena, &closure.offered, package);
    take(&closure, map_get(&closure.offered, "mawk"));
    take(&closure, map_get(&closure.offered, "apt"));
    vec_each(package, locked)
        if (package->kind == PACKAGE_DEB && json_is_true(json_object_get(package->details, "essential")))
            take(&closure, package);
    vec_each(package, locked)
        if (package->kind == PACKAGE_DEB)
            vec_push(arena, map_get(&closure.taken, package->name) == package ? essential : rest, *package);
}

static bool holds_private_key(const char *host_path)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error too_large = {};
    struct stat status;
    struct bytes content;
    return lstat(host_path, &status) == 0 && S_ISREG(status.st_mode) &&
           file_read(arena, host_path, LARGEST_KEY_FILE, &content, &too_large) &&
           strstr((const char *)content.data, " PRIVATE KEY-----\n");
}

static bool is_left_out(const char *path, const char *host_path)
{
    static const char *const identities[] = {"etc/bind/rndc.key",
                                             "etc/dropbear/*_host_key*",
                                             "etc/iscsi/initiatorname.iscsi",
                                             "etc/machine-id",
                                             "etc/munge/munge.key",
                                             "etc/nvme/host*",
                                             "etc/ssh/ssh_host_*",
                                             "etc/ssl/certs/ssl-cert-snakeoil.pem",
                                             "var/lib/dbus/machine-id",
                                             "var/lib/*/.erlang.cookie",
                                             "var/lib/systemd/random-seed",
                                             nullptr};
    static const char *const litter[] = {"etc/.pwd.lock",
                                         "etc/group-",
                                         "etc/gshadow-",
                                         "etc/passwd-",
                                         "etc/shadow-",
                                         "etc/sub[ug]id-",
                                         "run/*.pid",
                                         "tmp/*",
                                         "var/cache/debconf/*-old",
                                         "var/cache/fontconfig/*",
                                         "var/cache/ldconfig/*",
                                         "var/cache/man/*",
                                         "var/lib/dpkg/*-old",
                                         "var/log/*.log",
                                         "var/log/apt/*",
                                         "var/tmp/*",
                                         nullptr};
    return text_matches_any(path, identities) || text_matches_any(path, litter) ||
           holds_private_key(host_path);
}

/* Gathers the packages in a folder of their own, as NAME.deb. */
static bool gather(struct context *ctx, struct fetcher *fetcher, const struct packages *packages,
                   struct arena *arena, const char **folder, struct error *err)
{
    struct download *downloads = arena_array(arena, struct download, packages->len);
    for (size_t i = 0; i < packages->len; i++)
        downloads[i] = download_of_package(&packages->items[i], nullptr);
    if (!fetch_all(fetcher, downloads, packages->len, nullptr, err) ||
        !cache_scratch(ctx->cache, arena, folder, err))
        return false;
    for (size_t i = 0; i < packages->len; i++) {
        const char *name = arena_printf(arena, "%s.deb", path_name(packages->items[i].name));
        if (!file_link(downloads[i].file, path_join(arena, *folder, name), err))
            return false;
    }
    return true;
}

bool dpkg_install(struct context *ctx, struct fetcher *fetcher, const struct tree *tree,
                  const struct dpkg_run *run, const struct piece **out, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct map env = {};
    map_put(arena, &env, "DEBIAN_FRONTEND", "noninteractive");
    map_put(arena, &env, "DEBCONF_NONINTERACTIVE_SEEN", "true");
    map_put(arena, &env, "LC_ALL", "C.UTF-8");
    map_put(arena, &env, "PERL_HASH_SEED", "0");
    map_put(arena, &env, "PYTHONHASHSEED", "0");
    struct strv digests = {};
    vec_each(package, run->packages)
        strv_add(arena, &digests, package->sha256.hex);

    struct step step = {
        .name = arena_printf(arena, "the scripts of %zu %s packages", run->packages->len,
                             run->pieces ? "more" : "essential"),
        .arch = run->target->arch,
        .codec = run->codec,
        .env = &env,
        .inputs = strv_join(arena, &digests, " "),
        .installs = run->pieces ? run->pieces : &(struct pieces){},
        .ignores = is_left_out,
    };
    const char *script =
        (const char *)embedded_file(run->pieces ? "dpkg/install.sh" : "dpkg/bootstrap.sh").data;
    strv_add(arena, &step.argv, "/bin/sh", "-c", script);
    if (!step_is_cached(ctx, tree, &step)) {
        const char *folder;
        if (!gather(ctx, fetcher, run->packages, arena, &folder, err))
            return false;
        vec_push(arena, &step.mounts, (struct mount){MOUNT_BIND, folder, DEBS_FOLDER, .read_only = true});
    }
    return step_run(ctx, tree, &step, out, err);
}
