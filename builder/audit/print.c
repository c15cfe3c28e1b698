/* The audit's result, for people. */
#include "audit/audit.h"

#include "base/text.h"

#include <stdio.h>
#include <unistd.h>

#define MOST_NOTES 12
#define MOST_ERRORS 5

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

static void print_findings(const json_t *findings)
{
    size_t index, notes = 0;
    json_t *finding;
    json_array_foreach(findings, index, finding) {
        if (has_severity(finding, "note") && ++notes > MOST_NOTES)
            continue;
        printf("    %s: %s [%s]\n", json_text(finding, "severity"), json_text(finding, "message"),
               json_text(finding, "id"));
        if (json_text(finding, "hint") && !has_severity(finding, "accepted"))
            printf("      fix: %s\n", json_text(finding, "hint"));
    }
    if (notes > MOST_NOTES)
        printf("    and %zu more notes, which --json lists\n", notes - MOST_NOTES);
}

static void print_verdicts(const json_t *libraries)
{
    size_t index;
    json_t *library, *verdict;
    const char *gpu;
    json_array_foreach(libraries, index, library) {
        printf("    %s:", json_text(library, "file"));
        const char *previous = NULL;
        json_object_foreach(json_object_get(library, "verdicts"), gpu, verdict) {
            if (!text_equal(previous, json_string_value(verdict)))
                printf("%s %s on", previous ? ";" : "", json_string_value(verdict));
            previous = json_string_value(verdict);
            printf(" %s", gpu);
        }
        putchar('\n');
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
