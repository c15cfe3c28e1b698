/* An input is four bytes that choose the edits, and then zstd frames. */
#include "../support/spliced.h"

#include "base/bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes packed = {data, size};
    if (!bytes_skip(&packed, 4))
        return 0;
    struct edits edits = {little_endian(data, 3), 64 * (size_t)data[3]};
    scoped_buf struct buf plain = {};
    scoped_buf struct buf spliced = {};
    splice_with_edits(packed, edits, SIZE_MAX, 512 * KIB, &plain, &spliced);
    if (!decodes_to(buf_bytes(&spliced), buf_bytes(&plain)))
        abort();
    return 0;
}
