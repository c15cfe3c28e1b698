#include "image/sbom/license.h"

#include "base/sha256.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define REFERENCE "LicenseRef-"

/* clang-format off */
static const char *const licenses[] = {
    "0BSD", "AGPL-3.0-only", "AGPL-3.0-or-later", "Apache-2.0", "Artistic-2.0", "BSD-[1234]-Clause", "BSL-1.0",
    "CC-BY-[34].0", "CC0-1.0", "EPL-[12].0", "FTL", "GPL-[123].0-only", "GPL-[123].0-or-later", "HPND", "ICU", "IJG",
    "ISC", "LGPL-2.[01]-only", "LGPL-2.[01]-or-later", "LGPL-3.0-only", "LGPL-3.0-or-later", "MIT", "MIT-0",
    "MIT-CMU", "MPL-2.0", "NCSA", "OFL-1.1", "OpenSSL", "PSF-2.0", "PostgreSQL", "Python-2.0", "TCL", "Unlicense",
    "X11", "Zlib", "blessing", "bzip2-1.0.6", "curl", nullptr};
static const char *const exceptions[] = {
    "Classpath-exception-2.0", "GCC-exception-2.0", "GCC-exception-3.1", "LLVM-exception", nullptr};
/* clang-format on */

const char *spdx_identifier(struct arena *arena, const char *text)
{
    char *copy = arena_strdup(arena, text);
    for (char *c = copy; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '.')
            *c = '-';
    return copy;
}

static bool is_reference(struct arena *arena, const char *word)
{
    const char *name = text_after(word, REFERENCE);
    return name && *name && text_equal(name, spdx_identifier(arena, name));
}

/* Licences, each with at most one exception, joined by AND and OR. */
static bool is_expression(struct arena *arena, const struct strv *words)
{
    for (size_t i = 0; i < words->len; i += 2) {
        const char *word = words->items[i], *joint = i ? words->items[i - 1] : "AND";
        bool fits;
        if (text_equal(joint, "WITH"))
            fits = text_matches_any(word, exceptions) && !text_matches_any(words->items[i - 2], exceptions);
        else
            fits = (text_equal(joint, "AND") || text_equal(joint, "OR")) &&
                   (text_matches_any(word, licenses) || is_reference(arena, word));
        if (!fits)
            return false;
    }
    return words->len % 2 == 1;
}

const char *license_expression(struct arena *arena, const char *text, struct map *references)
{
    struct strv words = strv_split(arena, text, " ");
    if (!words.len)
        return "NOASSERTION";
    if (is_expression(arena, &words)) {
        vec_each(word, &words)
            if (is_reference(arena, *word))
                map_put(arena, references, *word, *word + strlen(REFERENCE));
        return strv_join(arena, &words, " ");
    }
    const char *reference = arena_printf(arena, REFERENCE "%.60s-%.8s", spdx_identifier(arena, text),
                                         sha256_of(text_bytes(text)).hex);
    map_put(arena, references, reference, text);
    return reference;
}
