#include "base/file.h"
#include "format/ar.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_fd int fd = memfd_create("package", MFD_CLOEXEC);
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    scoped_error struct error err = {};
    scoped_reader struct reader *member = nullptr;
    scoped_buf struct buf content = {};
    if (ar_read(fd, "data.tar", &member, &err) && !reader_read_all(member, size, &content, &err))
        abort();
    return 0;
}
