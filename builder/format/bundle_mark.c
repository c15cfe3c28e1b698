#include "format/bundle_mark.h"

#include "base/file.h"
#include "format/tar.h"

#include <string.h>
#include <unistd.h>

bool bundle_is(const char *path)
{
    scoped_error struct error unreadable = {};
    scoped_fd int fd = -1;
    struct stat status;
    char name[sizeof BUNDLE_MANIFEST];
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && file_open(path, &fd, &unreadable) &&
           read(fd, name, sizeof name) == sizeof name && memcmp(name, BUNDLE_MANIFEST, sizeof name) == 0;
}

bool bundle_is_whole(const char *path, const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size && status->st_size % TAR_BLOCK == 0 && bundle_is(path);
}
