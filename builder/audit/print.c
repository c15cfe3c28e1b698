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

bool audit_verdict(const json_t *checks, struct error *err)
{
    scoped_buf struct buf cause = {0};
    const json_t *first = NULL;
    size_t i, j, count = 0;
    json_t *check, *finding;
    json_array_foreach(checks, i, check)
        json_array_foreach(json_object_get(check, "findings"), j, finding) {
            if (!has_severity(finding, "error"))
                continue;
            first = first ?: finding;
            if (++count <= MOST_ERRORS)
                buf_printf(&cause, "%s%s", count > 1 ? "\n" : "", json_text(finding, "message"));
        }
    if (!first)
        return true;
    if (count > MOST_ERRORS)
        buf_printf(&cause, "\nand %zu more", count - MOST_ERRORS);
    error_record(err, ERROR_CHECK, "%s", cause.data);
    return error_hint(err, "%s. To live with it, add \"%s\" to `accept`", json_text(first, "hint"),
                      json_text(first, "id"));
}

struct strv audit_advice(struct arena *arena, const json_t *checks)
{
    struct strv lines = {0};
    size_t i, j, count = 0;
    json_t *check, *finding;
    json_array_foreach(checks, i, check)
        json_array_foreach(json_object_get(check, "findings"), j, finding)
            if (has_severity(finding, "advice") && ++count <= MOST_NOTES)
                strv_add(
                    arena, &lines,
                    arena_printf(arena, "%s; %s", json_text(finding, "message"), json_text(finding, "hint")));
    if (count > MOST_NOTES)
        strv_add(
            arena, &lines,
            arena_printf(arena, "and %zu more, which `cudabox check --static` lists", count - MOST_NOTES));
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
    struct map groups = {0};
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
