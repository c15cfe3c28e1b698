#include "base/memory.h"
#include "base/text.h"
#include "base/url.h"
#include "fetch/fetcher.h"
#include "ship/ssh.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What users and servers write to say where something is. A name that is read can be written and read again.
 */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_arena struct arena *arena = arena_new();
    scoped_error struct error err = {};
    scoped_free char *text = strndup((const char *)data, size);
    registry_challenge_value(arena, text, "realm");
    fetcher_find_link(arena, text, "a+b.whl");
    url_scrub(arena, text);

    struct ssh_destination destination;
    if (ssh_parse(arena, text, &destination, &err) && *destination.host == '-')
        abort();
    struct reference reference, again;
    if (reference_parse(arena, text, &reference, &err) &&
        !(reference_parse(arena, reference_format(arena, &reference), &again, &err) &&
          text_equal(again.host, reference.host) && text_equal(again.repository, reference.repository)))
        abort();
    if (size < 100 && !reference_parse(arena, reference_name_from(arena, text), &reference, &err))
        abort();
    return 0;
}
