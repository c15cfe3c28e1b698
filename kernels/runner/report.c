#include "report.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum syntax {
    PLAIN,
    JSON,
    XML,
};

enum {
    DETAIL_COLUMN = 29,
};

static const char *const status_names[] = {
    [STATUS_PASSED] = "passed", [STATUS_FAILED] = "failed", [STATUS_SKIPPED] = "skipped"};

/* The length of the printable UTF-8 character at `text`, or 0 if there is none. */
static size_t character_length(const unsigned char *text)
{
    static const uint32_t smallest[] = {0, 0x20, 0xa0, 0x800, 0x10000};
    if (*text < 0x80)
        return *text >= smallest[1] && *text != 0x7f;
    if (*text < 0xc0 || *text > 0xf4)
        return 0;

    size_t length = 2 + (size_t)(*text >= 0xe0) + (size_t)(*text >= 0xf0);
    uint32_t code = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = (code << 6) | (text[i] & 0x3f);
    }
    bool forbidden =
        (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff || code > 0x10ffff;
    return code < smallest[length] || forbidden ? 0 : length;
}

static void put_text(FILE *file, enum syntax syntax, const char *text)
{
    while (*text) {
        size_t length = character_length((const unsigned char *)text);
        if (length == 0)
            fputc(*text == '\t' ? ' ' : '?', file);
        else if (syntax == JSON && strchr("\"\\", *text))
            fprintf(file, "\\%c", *text);
        else if (syntax == XML && strchr("\"&<>", *text))
            fprintf(file, "&#%d;", *text);
        else
            fwrite(text, 1, length, file);
        text += length ? length : 1;
    }
}

static void put_rate(FILE *file, const struct rate *rate)
{
    fprintf(file, "%s: %.1f %s", rate->name, rate->value, rate->unit);
    if (rate->peak > 0)
        fprintf(file, ", %.0f%% of the peak of %.1f", 100 * rate->value / rate->peak, rate->peak);
    fputc('\n', file);
}

struct table table_open(FILE *file)
{
    const char *no_colour = getenv("NO_COLOR");
    fprintf(file, "%-*s%s\n", DETAIL_COLUMN, "RESULT   CHECK          GPU", "DETAIL");
    return (struct table){
        .file = file, .colour = isatty(fileno(file)) && !(no_colour && *no_colour), .loaded = ""};
}

static void table_note(const struct table *table, const char *label, const char *text)
{
    fprintf(table->file, "%*s%s: ", DETAIL_COLUMN, "", label);
    put_text(table->file, PLAIN, text);
    fputc('\n', table->file);
}

static void table_row(struct table *table, const struct entry *entry)
{
    static const char *const colours[] = {
        [STATUS_PASSED] = "\033[32m", [STATUS_FAILED] = "\033[1;31m", [STATUS_SKIPPED] = "\033[2m"};
    const struct result *result = &entry->result;
    char gpu[16] = "";
    if (entry->gpu >= 0)
        snprintf(gpu, sizeof gpu, "%d", entry->gpu);
    fprintf(table->file, "%s%-9s%s%-15s%-5s", table->colour ? colours[result->status] : "",
            status_names[result->status], table->colour ? "\033[0m" : "", entry->check->name, gpu);
    put_text(table->file, PLAIN, result->detail);
    fputc('\n', table->file);

    for (size_t i = 0; i < result->rate_count; i++) {
        fprintf(table->file, "%*s", DETAIL_COLUMN, "");
        put_rate(table->file, &result->rates[i]);
    }
    if (*result->loaded && (result->status == STATUS_FAILED || strcmp(result->loaded, table->loaded) != 0)) {
        table_note(table, "loaded", result->loaded);
        table->loaded = result->loaded;
    }
    if (*result->hint)
        table_note(table, "hint", result->hint);
}

void table_catch_up(struct table *table, const struct plan *plan)
{
    /* Without a driver, thirty rows of "skipped" would only bury the one that matters. */
    for (; table->rows < plan->count && plan->entries[table->rows].progress == ENTRY_DONE; table->rows++)
        if (table->rows == 0 || plan->entries[0].result.status == STATUS_PASSED)
            table_row(table, &plan->entries[table->rows]);
    fflush(table->file);
}

void table_close(const struct table *table, const struct plan *plan, double seconds)
{
    fprintf(table->file, "\n%s%zu passed, %zu failed, %zu skipped in %.1f s\n",
            plan->machine.no_gpu ? "no GPU: " : "", plan_count(plan, STATUS_PASSED),
            plan_count(plan, STATUS_FAILED), plan_count(plan, STATUS_SKIPPED), seconds);
}

/* `before` is JSON already. A missing or empty string is null. */
static void json_string(FILE *file, const char *before, const char *text)
{
    fputs(before, file);
    if (!text || !*text) {
        fputs("null", file);
        return;
    }
    fputc('"', file);
    put_text(file, JSON, text);
    fputc('"', file);
}

static void json_rates(FILE *file, const struct result *result)
{
    for (size_t i = 0; i < result->rate_count; i++) {
        const struct rate *rate = &result->rates[i];
        fprintf(file, "%s{\"name\": \"%s\", \"unit\": \"%s\", \"value\": %.6g, \"peak\": ",
                i ? ", " : ", \"rates\": [", rate->name, rate->unit, rate->value);
        if (rate->peak > 0)
            fprintf(file, "%.6g}", rate->peak);
        else
            fputs("null}", file);
    }
    if (result->rate_count)
        fputc(']', file);
}

static void json_check(FILE *file, const struct entry *entry)
{
    const struct result *result = &entry->result;
    fprintf(file, "{\"name\": \"%s\", \"status\": \"%s\", \"gpu\": ", entry->check->name,
            status_names[result->status]);
    if (entry->gpu < 0)
        fputs("null", file);
    else
        fprintf(file, "%d", entry->gpu);
    json_string(file, ", \"detail\": ", result->detail);
    json_string(file, ", \"hint\": ", result->hint);
    json_string(file, ", \"loaded\": ", result->loaded);
    fprintf(file, ", \"seconds\": %.3f", result->seconds);
    json_rates(file, result);
    fputc('}', file);
}

void report_json(FILE *file, const struct plan *plan, const char *image_id, double seconds)
{
    const struct machine *machine = &plan->machine;
    json_string(file, "{\n  \"image_id\": ", image_id);
    json_string(file, ",\n  \"driver\": ", machine->driver);
    fprintf(file, ",\n  \"seconds\": %.3f,\n  \"gpus\": [", seconds);
    for (int i = 0; i < machine->gpu_count; i++) {
        const struct gpu *gpu = &machine->gpus[i];
        fprintf(file, "%s\n    {\"index\": %d", i ? "," : "", i);
        json_string(file, ", \"name\": ", gpu->name);
        fprintf(file, ", \"compute_capability\": \"%d.%d\", \"memory\": %zu}", gpu->major, gpu->minor,
                gpu->memory);
    }
    fputs("\n  ],\n  \"checks\": [", file);
    for (size_t i = 0; i < plan->count; i++) {
        fputs(i ? ",\n    " : "\n    ", file);
        json_check(file, &plan->entries[i]);
    }
    fputs("\n  ]\n}\n", file);
}

static void xml_text(FILE *file, const char *before, const char *text, const char *after)
{
    fputs(before, file);
    put_text(file, XML, text);
    fputs(after, file);
}

static void junit_case(FILE *file, const struct entry *entry)
{
    const struct result *result = &entry->result;
    fprintf(file, "    <testcase name=\"%s\" time=\"%.3f\" classname=\"cudabox-check", entry->check->name,
            result->seconds);
    if (entry->gpu >= 0)
        fprintf(file, ".gpu%d", entry->gpu);
    fputs("\">\n", file);

    if (result->status == STATUS_FAILED) {
        xml_text(file, "      <failure message=\"", result->detail, "\">");
        xml_text(file, "", result->hint, "</failure>\n");
    } else if (result->status == STATUS_SKIPPED) {
        xml_text(file, "      <skipped message=\"", result->detail, "\"/>\n");
    }
    xml_text(file, "      <system-out>", result->detail, "\n");
    for (size_t i = 0; i < result->rate_count; i++)
        put_rate(file, &result->rates[i]);
    if (*result->loaded)
        xml_text(file, "loaded: ", result->loaded, "\n");
    fputs("</system-out>\n    </testcase>\n", file);
}

void report_junit(FILE *file, const struct plan *plan, const char *image_id, double seconds)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", file);
    fprintf(file,
            "  <testsuite name=\"cudabox-check\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\" "
            "time=\"%.3f\">\n",
            plan->count, plan_count(plan, STATUS_FAILED), plan_count(plan, STATUS_SKIPPED), seconds);
    xml_text(file, "    <properties>\n      <property name=\"image_id\" value=\"", image_id ? image_id : "",
             "\"/>\n");
    xml_text(file, "      <property name=\"driver\" value=\"", plan->machine.driver,
             "\"/>\n    </properties>\n");
    for (size_t i = 0; i < plan->count; i++)
        junit_case(file, &plan->entries[i]);
    fputs("  </testsuite>\n</testsuites>\n", file);
}
