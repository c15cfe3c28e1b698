#include "base/limits.h"

#include <inttypes.h>

bool limits_check_archive(uint64_t files, uint64_t unpacked, uint64_t packed, struct error *err)
{
    if (files > LIMIT_PACKAGE_FILES)
        return error_set(err, ERROR_INTEGRITY, "it has more than the limit of %d files", LIMIT_PACKAGE_FILES);
    if (unpacked > LIMIT_PACKAGE_UNPACKED)
        return error_set(err, ERROR_INTEGRITY, "it unpacks to more than the limit of %" PRIu64 " GiB",
                         LIMIT_PACKAGE_UNPACKED / GIB);
    if (packed && unpacked > GIB && unpacked / LIMIT_EXPANSION > packed)
        return error_set(err, ERROR_INTEGRITY, "it unpacks to more than the limit of %d times its size",
                         LIMIT_EXPANSION);
    return true;
}
