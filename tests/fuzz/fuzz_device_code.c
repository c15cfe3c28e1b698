/* The device code that is found must not depend on how the bytes arrive. */
#include "format/fatbin.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fatbin_scan whole = {}, in_parts = {};
    fatbin_scan(&whole, (struct bytes){data, size});
    for (size_t at = 0, step = 1 + size % 23; at < size; at += step)
        fatbin_scan(&in_parts, (struct bytes){data + at, MIN(step, size - at)});

    struct device_codes a = fatbin_codes(&whole), b = fatbin_codes(&in_parts);
    if (a.len != b.len || whole.has_kernels != in_parts.has_kernels)
        abort();
    for (size_t i = 0; i < a.len; i++)
        if (a.items[i].arch != b.items[i].arch || a.items[i].variant != b.items[i].variant ||
            a.items[i].ptx_version != b.items[i].ptx_version)
            abort();
    return 0;
}
