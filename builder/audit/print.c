/* The audit's result, for people. */
#include "audit/audit.h"

#include "base/path.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MOST_NOTES 12
#define MOST_ERRORS 5
#define LINE_WIDTH 100

static bool has_severity(const json_t *finding, const char *severity)
{
    return text_equal(json_text(finding, "severity"), severity);
}

struct findings {
    const json_t **items;
    size_t len, cap;
};

static struct findings findings_with(struct arena *arena, const json_t *checks, const char *severity)
{
    struct findings found = {};
    for (size_t i = 0; i < json_array_size(checks); i++) {
        const json_t *findings = json_object_get(json_array_get(checks, i), "findings");
        for (size_t j = 0; j < json_array_size(findings); j++)
            if (has_severity(json_array_get(findings, j), severity))
                vec_push(arena, &found, json_array_get(findings, j));
    }
    return found;
}

bool audit_verdict(const json_t *checks, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct findings errors = findings_with(arena, checks, "error");
    if (!errors.len)
        return true;
    struct strv lines = {};
    for (size_t i = 0; i < MIN(errors.len, MOST_ERRORS); i++)
        strv_add(arena, &lines, json_text(errors.items[i], "message"));
    if (errors.len > MOST_ERRORS)
        strv_add(arena, &lines, arena_printf(arena, "and %zu more", errors.len - MOST_ERRORS));
    error_record(err, ERROR_CHECK, "%s", strv_join(arena, &lines, "\n"));
    return error_hint(err, "%s. To live with it, add \"%s\" to `accept`", json_text(errors.items[0], "hint"),
                      json_text(errors.items[0], "id"));
}

struct strv audit_advice(struct arena *arena, const json_t *checks)
{
    struct findings advice = findings_with(arena, checks, "advice");
    struct strv lines = {};
    for (size_t i = 0; i < MIN(advice.len, MOST_NOTES); i++)
        strv_add(arena, &lines,
                 arena_printf(arena, "%s; %s", json_text(advice.items[i], "message"),
                              json_text(advice.items[i], "hint")));
    if (advice.len > MOST_NOTES)
        strv_add(arena, &lines,
                 arena_printf(arena, "and %zu more, which `cudabox check --static` lists",
                              advice.len - MOST_NOTES));
    return lines;
}

static void print_findings(const json_t *findings)
{
    size_t index, notes = 0;
    json_t *finding;
    json_array_foreach(findings, index, finding) {
        if (has_severity(finding, "note") && ++notes > MOST_NOTES)
            continue;
        printf("    %s: %s [%s]\n", json_text(finding, "severity"), json_text(finding, "message"),
               json_text(finding, "id"));
        if (has_severity(finding, "error") || has_severity(finding, "advice"))
            printf("      fix: %s\n", json_text(finding, "hint"));
    }
    if (notes > MOST_NOTES)
        printf("    and %zu more notes, which --json lists\n", notes - MOST_NOTES);
}

static void print_wrapped(const struct strv *words)
{
    size_t column = 0;
    vec_each(word, words) {
        if (column && column + strlen(*word) >= LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += (size_t)printf("%s%s", column ? " " : "      ", *word);
    }
    putchar('\n');
}

/* Libraries with the same verdicts stand together. */
static void print_verdicts(const json_t *libraries)
{
    scoped_arena struct arena *arena = arena_new();
    struct map groups = {};
    size_t index;
    json_t *library;
    json_array_foreach(libraries, index, library) {
        struct strv *names =
            map_get(&groups, json_text(library, "summary")) ?: arena_make(arena, struct strv);
        map_put(arena, &groups, json_text(library, "summary"), names);
        strv_add(arena, names, path_name(json_text(library, "file")));
    }
    map_each(group, &groups) {
        printf("    %s:\n", group->key);
        print_wrapped(group->value);
    }
}

void audit_print(const json_t *checks)
{
    bool has_color = ui_wants_color(STDOUT_FILENO);
    size_t index;
    json_t *check;
    json_array_foreach(checks, index, check) {
        const char *status = json_text(check, "status");
        bool has_failed = text_equal(status, "failed");
        const char *color = has_failed ? "\033[31m" : text_equal(status, "passed") ? "\033[32m" : "\033[2m";
        printf("%s%-8s%s %-15s %s\n", has_color ? color : "", status, has_color ? "\033[0m" : "",
               json_text(check, "name"), has_failed ? "" : json_text(check, "detail"));
        print_findings(json_object_get(check, "findings"));
        print_verdicts(json_object_get(check, "libraries"));
    }
}
