/* What libraries look for only while they run, and do without or fail late. All of it is advice: the same
 * image is healthy for a job that never gets there. */
#include "audit/search.h"

#include "base/path.h"
#include "base/text.h"

static bool finds(const struct audit *audit, struct object *asker, const char *name)
{
    return search_library(audit, &(struct loaded){asker, asker->path}, name) != nullptr;
}

static bool has_library(const struct audit *audit, const char *prefix)
{
    vec_each(object, &audit->objects)
        if ((*object)->role != ROLE_INERT && text_starts_with((*object)->name, prefix))
            return true;
    return false;
}

static void check_nccl(const struct audit *audit, struct check *check, struct object *nccl)
{
    if (!finds(audit, nccl, "libibverbs.so.1"))
        check_report(audit, check, SEVERITY_ADVICE, "no-verbs", "nccl", nccl->path,
                     "NCCL finds no libibverbs.so.1, so between nodes it falls back to TCP",
                     "for InfiniBand or RoCE, add \"rdma\" to `components`");
}

static void check_cudnn(const struct audit *audit, struct check *check, const struct object *cudnn)
{
    if (!has_library(audit, "libnvrtc.so"))
        check_report(audit, check, SEVERITY_ADVICE, "no-nvrtc", "cudnn", cudnn->path,
                     "cuDNN finds no NVRTC, so its fused and attention kernels are not available",
                     "add \"nvrtc\" to `components`");
}

static bool has_variable(const struct audit *audit, const char *name)
{
    return map_get(&audit->image->env, name) != nullptr;
}

static bool has_python_headers(const struct audit *audit, const char *site_packages)
{
    struct arena *arena = audit->arena;
    const struct object *python = audit_python(audit, site_packages);
    if (!python)
        return false;
    const char *prefix = path_parent(arena, path_parent(arena, python->path));
    return tree_find(audit->tree,
                     arena_printf(arena, "%s/include/%s/Python.h", prefix, path_name(python->path)));
}

static void check_triton(const struct audit *audit, struct check *check, const struct object *triton)
{
    const char *compiler = map_get(&audit->image->env, "CC");
    struct strv words = strv_split(audit->arena, compiler ?: "gcc", " ");
    if (!(words.len && audit_program(audit, words.items[0])) && (compiler || !audit_program(audit, "clang")))
        check_report(audit, check, SEVERITY_ADVICE, "triton", "compiler", triton->path,
                     "Triton and torch.compile build a launcher as they run, and the image has no gcc",
                     "add \"nvcc\" to `components`, or \"gcc\" to `conda`");
    if (!has_python_headers(audit, triton->site_packages))
        check_report(audit, check, SEVERITY_ADVICE, "triton", "headers", triton->path,
                     "Triton's launcher needs Python.h, which is not in the image",
                     "add Python's development package");
    if (!tree_find(audit->tree, "/sbin/ldconfig") && !has_variable(audit, "TRITON_LIBCUDA_PATH"))
        check_report(audit, check, SEVERITY_ADVICE, "triton", "ldconfig", triton->path,
                     "Triton runs /sbin/ldconfig to find libcuda, and it is not in the image",
                     "set TRITON_LIBCUDA_PATH in `env` to the driver's folder");
    if (!(has_variable(audit, "TRITON_CACHE_DIR") || has_variable(audit, "TRITON_HOME")) ||
        !(has_variable(audit, "TORCHINDUCTOR_CACHE_DIR") || has_variable(audit, "USER")))
        check_report(
            audit, check, SEVERITY_ADVICE, "triton", "cache", triton->path,
            "Triton and torch.compile find no cache folder for a user with no passwd entry or writable home",
            "for such jobs, set TRITON_CACHE_DIR and TORCHINDUCTOR_CACHE_DIR to folders under /tmp");
}

void check_run_time(const struct audit *audit, struct check *check)
{
    struct strv users = {};
    vec_each(each, &audit->objects) {
        struct object *object = *each;
        if (object->needed_first && text_starts_with(object->name, "libnccl.so")) {
            check_nccl(audit, check, object);
            strv_add_unique(audit->arena, &users, "NCCL");
        } else if (object->needed_first && text_equal(object->name, "libcudnn.so.9")) {
            check_cudnn(audit, check, object);
            strv_add_unique(audit->arena, &users, "cuDNN");
        } else if (object->site_packages && object->role != ROLE_INERT &&
                   text_starts_with(object->path,
                                    path_join(audit->arena, object->site_packages, "triton/_C/libtriton"))) {
            check_triton(audit, check, object);
            strv_add_unique(audit->arena, &users, "Triton");
        }
    }
    if (!users.len)
        check->skipped = "the image has no NCCL, cuDNN 9 or Triton";
    check->detail = arena_printf(audit->arena, "%s: %s", strv_join(audit->arena, &users, ", "),
                                 check->findings.len ? "some features need more" : "nothing is missing");
}
