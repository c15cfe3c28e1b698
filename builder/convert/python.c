#include "convert/python.h"

#include "base/path.h"
#include "base/text.h"
#include "image/image.h"

#include <string.h>

const char *python_version(struct arena *arena, const struct lock *lock)
{
    const struct package *python = lock_find(lock, PACKAGE_CONDA, "python");
    struct strv parts = strv_split(arena, python ? python->version : nullptr, ".");
    return parts.len >= 2 ? arena_printf(arena, "%s.%s", parts.items[0], parts.items[1]) : nullptr;
}

const char *python_site_packages(struct arena *arena, const struct lock *lock)
{
    const char *version = python_version(arena, lock);
    if (!version)
        return nullptr;
    const char *declared =
        json_text(lock_find(lock, PACKAGE_CONDA, "python")->details, "python_site_packages_path");
    const char *clean = declared ? path_in_image(arena, declared) : nullptr;
    return clean ? clean : arena_printf(arena, "lib/python%s/site-packages", version);
}

static bool is_dotted_name(const char *text)
{
    return *text && !strpbrk(text, " \t\r\n!\"#$%&'()*+,-/:;<=>?@[\\]^`{|}~");
}

bool python_launcher(struct arena *arena, const struct lock *lock, const char *entry_point,
                     struct launcher *out, struct error *err)
{
    char *rest = arena_strdup(arena, entry_point);
    const char *name = text_trim(arena, strsep(&rest, "="));
    const char *module = rest ? text_trim(arena, strsep(&rest, ":")) : "";
    const char *function = rest ? text_trim(arena, strsep(&rest, "[")) : "";
    if (!name[strspn(name, ".")] || strchr(name, '/') || !is_dotted_name(module) || !is_dotted_name(function))
        return error_set(err, ERROR_INTEGRITY, "the entry point `%s` is not `name = module:function`",
                         entry_point);

    /* Byte for byte what conda writes. */
    out->name = name;
    out->script = text_bytes(
        arena_printf(arena,
                     "#!/" IMAGE_CONDA "/bin/python%s\n"
                     "# -*- coding: utf-8 -*-\n"
                     "import re\n"
                     "import sys\n\n"
                     "from %s import %.*s\n\n"
                     "if __name__ == '__main__':\n"
                     "    sys.argv[0] = re.sub(r'(-script\\.pyw?|\\.exe)?$', '', sys.argv[0])\n"
                     "    sys.exit(%s())\n",
                     python_version(arena, lock), module, (int)strcspn(function, "."), function, function));
    return true;
}
