#include "base/file.h"
#include "format/zip.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    scoped_fd int fd = memfd_create("archive", MFD_CLOEXEC);
    struct zip zip;
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    if (zip_open(arena, fd, &zip, &err))
        vec_each(member, &zip.members) {
            scoped_reader struct reader *content = nullptr;
            if (zip_read(&zip, member, &content, &err))
                reader_copy(content, MIN(member->size, MIB), nullptr, &err);
        }
    return 0;
}
