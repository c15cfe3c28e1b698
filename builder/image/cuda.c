#include "image/cuda.h"

#include "base/text.h"
#include "image/image.h"

const char *toolkit_root(struct arena *arena, const struct target *target)
{
    return arena_printf(arena, IMAGE_CUDA "-%s", target->toolkit);
}

const char *toolkit_target_folder(const struct target *target)
{
    return text_equal(target->arch, "arm64") ? "targets/sbsa-linux" : "targets/x86_64-linux";
}
