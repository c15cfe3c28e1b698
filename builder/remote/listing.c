#include "remote/listing.h"

#include "base/cache.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "format/bundle_mark.h"
#include "format/gitignore.h"
#include "recipe/local.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

uint64_t stamp_of(const struct stat *status)
{
    const uint64_t facts[] = {status->st_mode, status->st_ino, (uint64_t)status->st_size,
                              nanoseconds(status->st_mtim), nanoseconds(status->st_ctim)};
    return S_ISDIR(status->st_mode) ? STAMP_FOLDER : XXH64(facts, sizeof facts, 0) | 4;
}

uint64_t stamp_at(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 ? stamp_of(&status) : STAMP_MISSING;
}

static const char *read_rules(struct arena *arena, const char *folder, const char *name)
{
    scoped_error struct error none = {};
    struct bytes text;
    return file_read(arena, path_join(arena, folder, name), LIMIT_RECIPE_SIZE, &text, &none)
               ? (const char *)text.data
               : "";
}

struct listing_rules listing_rules_for(struct arena *arena, const char *folder, const struct strv *wanted)
{
    struct listing_rules rules = {.place = ""};
    strv_add(arena, &rules.wanted, "*.ncu-rep", "*.nsys-rep"); /* profiles are what the command was run for */
    strv_add_array(arena, &rules.wanted, wanted->items);

    const char *top = folder;
    while (top[1] && !file_exists(path_join(arena, top, ".git")))
        top = path_parent(arena, top);
    if (!top[1])
        return rules;
    const char *users_own = file_in_home(arena, HOME_CONFIG, "git/ignore");
    strv_add(arena, &rules.inherited, "", users_own ? read_rules(arena, "", users_own) : "", "",
             read_rules(arena, top, ".git/info/exclude"));
    struct strv steps = strv_split(arena, folder + strlen(top), "/");
    vec_each(step, &steps) {
        strv_add(arena, &rules.inherited, rules.place,
                 read_rules(arena, path_join(arena, top, rules.place), ".gitignore"));
        rules.place = path_join(arena, rules.place, *step);
    }
    return rules;
}

struct scan {
    struct arena *arena;
    const char *folder, *place;
    struct gitignore ignored, wanted;
    const struct strv *wanted_patterns;
    struct listing *out;
};

/* A bundle, an OCI layout, a cache, an environment or an output folder. All are large, and the image travels
 * by itself. `names` are those in a folder. */
static bool is_cudaboxs_own(struct arena *arena, const char *path, const struct stat *status,
                            const struct strv *names)
{
    return bundle_is_whole(path, status) || strv_contains(names, "oci-layout") ||
           strv_contains(names, "cudabox-env.json") ||
           (strv_contains(names, "lock") && strv_contains(names, CACHE_DERIVED)) ||
           (strv_contains(names, "report.json") && folder_is_output(arena, path));
}

static bool is_admitted_name(const char *name, size_t len)
{
    return len && !(len <= 2 && strspn(name, ".") >= len) &&
           !(len == 4 && strncasecmp(name, ".git", len) == 0) && !text_starts_with(name, TEMPORARY_MARK);
}

bool listing_admits(const char *path)
{
    for (size_t len; is_admitted_name(path, len = strcspn(path, "/")); path += len + 1)
        if (!path[len])
            return true;
    return false;
}

static bool leads_to_wanted(const struct scan *scan, const char *path)
{
    vec_each(pattern, scan->wanted_patterns)
        if (path_is_within(*pattern, path))
            return true;
    return false;
}

/* What becomes of an entry, and of those below it that no rule of their own meets. */
enum verdict {
    BY_THE_RULES,
    ALL_WANTED,
    ONLY_WANTED,
    LEFT_OUT,
};

static enum verdict judge(const struct scan *scan, const char *path, bool is_folder, enum verdict parents)
{
    if (parents == ALL_WANTED || gitignore_matches(&scan->wanted, path, is_folder))
        return ALL_WANTED;
    if (parents == BY_THE_RULES &&
        !gitignore_matches(&scan->ignored, path_join(scan->arena, scan->place, path), is_folder))
        return BY_THE_RULES;
    return is_folder && leads_to_wanted(scan, path) ? ONLY_WANTED : LEFT_OUT;
}

static bool scan_folder(struct scan *scan, const char *path, const struct strv *names, enum verdict verdict,
                        struct error *err);

static bool scan_entry(struct scan *scan, const char *path, enum verdict parents, struct error *err)
{
    const char *full = path_join(scan->arena, scan->folder, path);
    struct stat status;
    if (lstat(full, &status) != 0 ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode)))
        return true;
    bool is_folder = S_ISDIR(status.st_mode);
    enum verdict verdict = judge(scan, path, is_folder, parents);
    struct strv names = {};
    if (is_folder && verdict != LEFT_OUT && !folder_list(scan->arena, full, &names, err))
        return error_catch(err, ERROR_NOT_FOUND) || error_hint(err, "name it in .gitignore to leave it out");
    if (verdict == BY_THE_RULES && is_cudaboxs_own(scan->arena, full, &status, &names))
        verdict = is_folder && leads_to_wanted(scan, path) ? ONLY_WANTED : LEFT_OUT;

    struct item *item = arena_make(scan->arena, struct item);
    *item = (struct item){path, stamp_of(&status), is_folder ? 0 : (uint64_t)status.st_size,
                          nanoseconds(status.st_mtim)};
    map_put(scan->arena, verdict == LEFT_OUT ? &scan->out->left_out : &scan->out->items, path, item);
    return verdict == LEFT_OUT || !names.len || scan_folder(scan, path, &names, verdict, err);
}

static bool scan_folder(struct scan *scan, const char *path, const struct strv *names, enum verdict verdict,
                        struct error *err)
{
    struct arena *arena = scan->arena;
    size_t outer_rules = scan->ignored.len;
    if (strv_contains(names, ".gitignore"))
        gitignore_add(arena, &scan->ignored, *path ? path_join(arena, scan->place, path) : scan->place,
                      read_rules(arena, path_join(arena, scan->folder, path), ".gitignore"));
    vec_each(name, names)
        if (is_admitted_name(*name, strlen(*name)) &&
            !scan_entry(scan, path_join(arena, path, *name), verdict, err))
            return false;
    scan->ignored.len = outer_rules;
    return interrupt_check(err);
}

bool listing_scan(struct arena *arena, const char *folder, const struct listing_rules *rules,
                  struct listing *out, struct error *err)
{
    *out = (struct listing){};
    struct scan scan = {arena, folder, rules->place, .wanted_patterns = &rules->wanted, .out = out};
    for (size_t i = 0; i + 1 < rules->inherited.len; i += 2)
        gitignore_add(arena, &scan.ignored, rules->inherited.items[i], rules->inherited.items[i + 1]);
    gitignore_add(arena, &scan.wanted, "", strv_join(arena, &rules->wanted, "\n"));
    struct strv names;
    return folder_list(arena, folder, &names, err) && scan_folder(&scan, "", &names, BY_THE_RULES, err);
}

void listing_rules_pack(struct buf *out, const struct listing_rules *rules)
{
    pack_text(out, rules->place);
    pack_texts(out, &rules->inherited);
    pack_texts(out, &rules->wanted);
}

struct listing_rules listing_rules_unpack(struct arena *arena, struct unpack *in)
{
    struct listing_rules rules = {.place = unpack_copy(arena, in)};
    rules.inherited = unpack_texts(arena, in);
    rules.wanted = unpack_texts(arena, in);
    return rules;
}

static void pack_items(struct buf *out, const struct map *items)
{
    pack_number(out, items->entries.len);
    map_each(entry, items) {
        const struct item *item = entry->value;
        pack_text(out, item->path);
        pack_number(out, item->stamp);
        pack_number(out, item->size);
        pack_number(out, item->time);
    }
}

void listing_pack(struct buf *out, const struct listing *listing)
{
    pack_items(out, &listing->items);
    pack_items(out, &listing->left_out);
}

static void unpack_items(struct arena *arena, struct unpack *in, struct map *items)
{
    for (size_t count = unpack_count(in); count && !in->broken; count--) {
        struct item *item = arena_make(arena, struct item);
        item->path = unpack_copy(arena, in);
        item->stamp = unpack_number(in);
        item->size = unpack_number(in);
        item->time = unpack_number(in);
        in->broken |= !listing_admits(item->path);
        map_put(arena, items, item->path, item);
    }
}

bool listing_unpack(struct arena *arena, struct unpack *in, struct listing *out, struct error *err)
{
    *out = (struct listing){};
    unpack_items(arena, in, &out->items);
    unpack_items(arena, in, &out->left_out);
    return !in->broken || wire_garbled(err);
}
