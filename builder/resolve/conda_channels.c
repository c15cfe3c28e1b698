#include "resolve/conda_channels.h"

#include "base/path.h"
#include "base/text.h"
#include "base/url.h"
#include "format/matchspec.h"

#include <string.h>
#include <time.h>

enum {
    SUBDIRS = 2 /* the platform's, and noarch */
};

const char *conda_subdir(const char *arch)
{
    return text_equal(arch, "arm64") ? "linux-aarch64" : "linux-64";
}

const char *conda_source(struct arena *arena, const char *channel)
{
    char *source = arena_printf(arena, "conda:%s", url_scrub(arena, channel));
    while (text_ends_with(source, "/"))
        source[strlen(source) - 1] = '\0';
    return source;
}

static uint64_t end_of_day(const char *date)
{
    struct tm day = {};
    if (!date || !strptime(date, "%Y-%m-%d", &day))
        return 0;
    day.tm_mday++;
    return (uint64_t)MAX(timegm(&day), 1) * 1000;
}

static bool list_sources(const struct recipe *recipe, struct conda_channels *channels, struct error *err)
{
    struct arena *arena = channels->arena;
    vec_each(channel, &recipe->channels)
        strv_add_unique(arena, &channels->sources, conda_source(arena, *channel));
    channels->ranked = channels->sources.len;
    vec_each(text, &recipe->conda) {
        struct matchspec spec;
        if (!matchspec_parse(arena, *text, &spec, err))
            return error_context(err, "reading `%s` in `conda`", url_scrub(arena, *text));
        if (spec.channel)
            strv_add_unique(arena, &channels->sources, conda_source(arena, spec.channel));
    }
    return true;
}

bool conda_channels_open(struct context *ctx, struct fetcher *fetcher, const struct recipe *recipe,
                         unsigned max_age, struct conda_channels *out, struct error *err)
{
    *out = (struct conda_channels){ctx->arena, conda_subdir(recipe->arch), end_of_day(recipe->as_of)};
    if (!list_sources(recipe, out, err))
        return false;
    size_t count = out->sources.len * SUBDIRS;
    out->builds = arena_array(ctx->arena, struct map, out->sources.len);
    out->indexes = arena_array(ctx->arena, struct conda_index, count);
    for (size_t i = 0; i < count; i++)
        out->indexes[i] =
            (struct conda_index){out->sources.items[i / SUBDIRS], i % SUBDIRS ? "noarch" : out->subdir};
    if (!conda_indexes_open(ctx, fetcher, out->indexes, count, max_age, err))
        return false;

    for (size_t i = 0; i < count; i += SUBDIRS) {
        if (out->indexes[i].repodata || out->indexes[i + 1].repodata)
            continue;
        error_set(err, ERROR_NOT_FOUND, "the channel `%s` has no repodata.json for %s or noarch",
                  text_after(out->indexes[i].source, "conda:"), out->subdir);
        return error_hint(err, "check its name, and that your mirror carries it");
    }
    return true;
}

int conda_build_compare(const struct conda_build *a, const struct conda_build *b)
{
    if (a->features != b->features)
        return a->features < b->features ? -1 : 1;
    int order = a->version == b->version ? 0 : conda_version_compare(b->version, a->version);
    if (order || a->record.build_number == b->record.build_number)
        return order;
    return a->record.build_number > b->record.build_number ? -1 : 1;
}

int conda_build_order(const void *a, const void *b)
{
    const struct conda_build *first = *(const struct conda_build *const *)a;
    const struct conda_build *second = *(const struct conda_build *const *)b;
    int order = conda_build_compare(first, second);
    if (!order && first->record.timestamp != second->record.timestamp)
        order = first->record.timestamp > second->record.timestamp ? -1 : 1;
    order = order ? order : strcmp(first->record.file, second->record.file);
    return order ? order : strcmp(first->record.subdir, second->record.subdir);
}

/* Safe in a path and on a terminal. */
static bool is_plain(const char *text)
{
    for (const char *at = text; *at; at++)
        if (*at <= ' ' || *at > '~' || *at == '/')
            return false;
    return *text && *text != '.';
}

static bool can_be_locked(const struct conda_channels *channels, const struct conda_record *record)
{
    struct sha256 digest;
    return (!channels->published_before || record->timestamp < channels->published_before) &&
           record->sha256 && sha256_parse(record->sha256, &digest) && is_plain(record->file) &&
           is_plain(record->build) &&
           (text_ends_with(record->file, ".conda") || text_ends_with(record->file, ".tar.bz2"));
}

/* `versions` remembers what has been parsed, so that equal texts also give equal pointers. */
static struct conda_build *new_build(const struct conda_channels *channels, const char *source,
                                     const struct conda_record *record, struct map *versions)
{
    const struct conda_version *version = map_get(versions, record->version);
    if (!version) {
        version = conda_version_parse(channels->arena, record->version);
        map_put(channels->arena, versions, record->version, version);
    }
    if (!version || !can_be_locked(channels, record))
        return nullptr;
    struct conda_build *build = arena_make(channels->arena, struct conda_build);
    *build = (struct conda_build){*record, version, source};
    if (record->track_features)
        build->features = strv_split(channels->arena, record->track_features, " ,").len;
    return build;
}

static size_t stem_length(const char *file)
{
    return strlen(file) - strlen(text_ends_with(file, ".conda") ? ".conda" : ".tar.bz2");
}

/* A build that comes in both formats is taken as .conda, which is smaller and quicker to read. */
static struct conda_builds without_twins(struct arena *arena, const struct conda_builds *all)
{
    scoped_arena struct arena *scratch = arena_new();
    struct map modern = {};
    vec_each(build, all) {
        const char *file = (*build)->record.file;
        if (text_ends_with(file, ".conda"))
            map_put(scratch, &modern, arena_copy(scratch, file, stem_length(file)), *build);
    }
    struct conda_builds kept = {};
    vec_each(build, all) {
        const char *file = (*build)->record.file;
        if (text_ends_with(file, ".conda") || !map_get_slice(&modern, file, stem_length(file)))
            vec_push(arena, &kept, *build);
    }
    return kept;
}

const struct conda_builds *conda_channels_find(const struct conda_channels *channels, size_t source,
                                               const char *name)
{
    struct conda_builds *builds = map_get(&channels->builds[source], name);
    if (builds)
        return builds;
    struct arena *arena = channels->arena;
    struct conda_records records = {};
    for (size_t i = 0; i < SUBDIRS; i++)
        conda_index_find(arena, &channels->indexes[source * SUBDIRS + i], name, &records);

    struct conda_builds all = {};
    struct map versions = {};
    vec_each(record, &records) {
        const struct conda_build *build =
            new_build(channels, channels->sources.items[source], record, &versions);
        if (build)
            vec_push(arena, &all, build);
    }
    builds = arena_make(arena, struct conda_builds);
    *builds = without_twins(arena, &all);
    vec_sort(builds, conda_build_order);
    map_put(arena, &channels->builds[source], arena_strdup(arena, name), builds);
    return builds;
}

const struct conda_builds *conda_channels_first(const struct conda_channels *channels, const char *name)
{
    static const struct conda_builds none;
    for (size_t source = 0; source < channels->ranked; source++) {
        const struct conda_builds *builds = conda_channels_find(channels, source, name);
        if (builds->len)
            return builds;
    }
    return &none;
}

const char *conda_channels_nearest(const struct conda_channels *channels, const char *typo)
{
    struct strv names = {};
    for (size_t i = 0; i < channels->ranked * SUBDIRS; i++)
        conda_index_names(channels->arena, &channels->indexes[i], &names);
    return strv_contains(&names, typo) ? typo : text_nearest(typo, &names);
}

const struct conda_build *conda_build_from_pin(const struct conda_channels *channels,
                                               const struct package *pin)
{
    struct arena *arena = channels->arena;
    struct conda_record record = {
        .name = pin->name,
        .version = pin->version,
        .build = pin->build,
        .file = path_name(pin->path),
        .subdir = path_parent(arena, pin->path),
        .sha256 = pin->sha256.hex,
        .md5 = json_text(pin->details, "md5"),
        .track_features = json_text(pin->details, "track_features"),
        .build_number = (uint64_t)json_number(pin->details, "build_number"),
        .timestamp = (uint64_t)json_number(pin->details, "timestamp"),
        .depends = json_strings(arena, pin->details, "depends"),
        .constrains = json_strings(arena, pin->details, "constrains"),
    };
    if (!text_equal(record.subdir, "noarch") && !text_equal(record.subdir, channels->subdir))
        return nullptr;
    struct conda_build *build = new_build(channels, pin->source, &record, &(struct map){});
    if (build)
        build->pin = pin;
    return build;
}

static void set_other(struct arena *arena, json_t *details, const char *member)
{
    size_t key_len = strcspn(member, ":");
    json_auto_t *value =
        member[key_len] ? json_loads(member + key_len + 1, JSON_DECODE_ANY, nullptr) : nullptr;
    /* The oldest noarch packages say `true`, or {"type": "python"}. */
    const char *text = json_is_true(value) ? "generic" : json_text(value, "type");
    text = text ? text : json_string_value(value);
    if (text)
        json_object_set_new(details, arena_copy(arena, member, key_len), json_string(text));
}

struct package conda_build_to_package(struct arena *arena, const struct conda_build *build)
{
    if (build->pin)
        return *build->pin;
    const struct conda_record *record = &build->record;
    struct package package = {
        .kind = PACKAGE_CONDA,
        .source = build->source,
        .name = record->name,
        .version = record->version,
        .build = record->build,
        .path = path_join(arena, record->subdir, record->file),
        .size = record->size,
        .details = json_keep(arena, json_pack("{sI so}", "build_number", (json_int_t)record->build_number,
                                              "depends", json_from_strv(&record->depends))),
    };
    sha256_parse(record->sha256, &package.sha256);
    if (record->constrains.len)
        json_object_set_new(package.details, "constrains", json_from_strv(&record->constrains));
    if (record->timestamp)
        json_object_set_new(package.details, "timestamp", json_integer((json_int_t)record->timestamp));
    if (record->md5)
        json_object_set_new(package.details, "md5", json_string(record->md5));
    if (record->track_features)
        json_object_set_new(package.details, "track_features", json_string(record->track_features));
    vec_each(member, &record->others)
        set_other(arena, package.details, *member);
    return package;
}
