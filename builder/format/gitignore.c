#include "format/gitignore.h"

#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"

#include <fnmatch.h>
#include <string.h>

static void add_line(struct arena *arena, struct gitignore *rules, const char *folder, const char *line)
{
    size_t len = strlen(line);
    while (len && line[len - 1] == ' ' && (len < 2 || line[len - 2] != '\\'))
        len--;
    if (!len || *line == '#')
        return;
    struct gitignore_rule rule = {folder, .negated = *line == '!', .only_folders = line[len - 1] == '/'};
    const char *pattern = arena_copy(arena, line + rule.negated, len - rule.negated - rule.only_folders);
    if (!*pattern)
        return;
    if (!strchr(pattern, '/'))
        strv_add(arena, &rule.parts, "**");
    strv_add_array(arena, &rule.parts, strv_split(arena, pattern, "/").items);
    if (text_ends_with(pattern, "**")) /* everything inside, but not the folder itself */
        if (text_equal(rule.parts.items[rule.parts.len - 1], "**"))
            strv_add(arena, &rule.parts, "*");
    if (rule.parts.len)
        vec_push(arena, rules, rule);
}

void gitignore_add(struct arena *arena, struct gitignore *rules, const char *folder, const char *text)
{
    const char *after_mark = text_after(text, "\xef\xbb\xbf");
    struct strv lines = strv_split(arena, after_mark ? after_mark : text, "\r\n");
    vec_each(line, &lines)
        add_line(arena, rules, folder, *line);
}

static const char *next_name(const char *path)
{
    path += strcspn(path, "/");
    return path + (*path == '/');
}

static bool name_matches(const char *part, const char *path)
{
    char name[LIMIT_NAME_LENGTH + 1];
    size_t len = MIN(strcspn(path, "/"), sizeof name - 1);
    *(char *)mempcpy(name, path, len) = '\0';
    return fnmatch(part, name, 0) == 0;
}

/* Only the latest "**" ever needs to take more, so the work stays within parts times names. */
static bool parts_match(const char *const *part, const char *path)
{
    const char *const *after_stars = nullptr;
    const char *taken = nullptr;
    while (*path) {
        if (text_equal(*part, "**")) {
            after_stars = ++part;
            taken = path;
        } else if (*part && name_matches(*part, path)) {
            part++;
            path = next_name(path);
        } else if (after_stars) {
            part = after_stars;
            path = taken = next_name(taken);
        } else {
            return false;
        }
    }
    return !*part;
}

bool gitignore_matches(const struct gitignore *rules, const char *path, bool is_folder)
{
    for (size_t i = rules->len; i-- > 0;) {
        const struct gitignore_rule *rule = &rules->items[i];
        if ((rule->only_folders && !is_folder) || !path_is_within(path, rule->folder))
            continue;
        const char *below = path + strlen(rule->folder);
        if (parts_match(rule->parts.items, below + (*below == '/')))
            return !rule->negated;
    }
    return false;
}
