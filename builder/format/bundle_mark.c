#include "format/bundle_mark.h"

#include "base/file.h"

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
