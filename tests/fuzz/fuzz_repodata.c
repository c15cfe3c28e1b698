#include "format/repodata.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool measure(void *state, const struct conda_record *record, struct error *err)
{
    (void)err;
    size_t size =
        strlen(record->name) + strlen(record->version) + strlen(record->build) + strlen(record->file);
    const struct strv *lists[] = {&record->depends, &record->constrains, &record->others};
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        vec_each(text, lists[i])
            size += strlen(*text);
    *(size_t *)state += size;
    return true;
}

/* Records never hold more text than the index does. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_error struct error err = {};
    scoped_reader struct reader *reader = reader_from_bytes((struct bytes){data, size});
    size_t read = 0;
    if ((!repodata_read(reader, measure, &read, &err) && err.kind != ERROR_INTEGRITY) || read > size)
        abort();
    return 0;
}
