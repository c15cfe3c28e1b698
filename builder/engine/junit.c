#include "engine/junit.h"

#include "base/file.h"
#include "base/text.h"

#include <string.h>

/* XML has no way to write the other control characters. */
static void add_escaped(struct buf *xml, const char *before, const char *text, const char *after)
{
    buf_add_text(xml, before);
    for (; text && *text; text++)
        if (strchr("<>&\"\n\t", *text))
            buf_printf(xml, "&#%d;", *text);
        else if ((unsigned char)*text >= ' ')
            buf_add(xml, text, 1);
    buf_add_text(xml, after);
}

static void add_case(struct buf *xml, const json_t *check)
{
    const char *status = json_text(check, "status"), *detail = json_text(check, "detail");
    add_escaped(xml, "    <testcase name=\"", json_text(check, "name"), "\"");
    add_escaped(xml, " classname=\"cudabox.", json_text(check, "stage"), "");
    if (json_is_integer(json_object_get(check, "gpu")))
        buf_printf(xml, "%d", (int)json_number(check, "gpu"));
    buf_printf(xml, "\" time=\"%.3f\">\n", json_number_value(json_object_get(check, "seconds")));
    if (text_equal(status, "failed")) {
        add_escaped(xml, "      <failure message=\"", detail, "\">");
        add_escaped(xml, "", json_text(check, "hint"), "</failure>\n");
    } else if (text_equal(status, "skipped")) {
        add_escaped(xml, "      <skipped message=\"", detail, "\"/>\n");
    }
    add_escaped(xml, "      <system-out>", detail, "</system-out>\n    </testcase>\n");
}

static size_t count(const json_t *checks, const char *status)
{
    size_t index, found = 0;
    const json_t *check;
    json_array_foreach(checks, index, check)
        found += text_equal(json_text(check, "status"), status);
    return found;
}

bool junit_write(const char *path, const json_t *report, struct error *err)
{
    const json_t *checks = json_object_get(report, "checks"), *check;
    scoped_buf struct buf xml = {};
    buf_printf(&xml,
               "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
               "  <testsuite name=\"cudabox\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n"
               "    <properties>\n",
               json_array_size(checks), count(checks, "failed"), count(checks, "skipped"));
    for (const char *const *key = (const char *[]){"image_id", "engine", "driver", nullptr}; *key; key++)
        if (json_text(report, *key)) {
            add_escaped(&xml, "      <property name=\"", *key, "\"");
            add_escaped(&xml, " value=\"", json_text(report, *key), "\"/>\n");
        }
    buf_add_text(&xml, "    </properties>\n");
    size_t index;
    json_array_foreach(checks, index, check) {
        add_case(&xml, check);
    }
    buf_add_text(&xml, "  </testsuite>\n</testsuites>\n");
    return file_write(path, buf_bytes(&xml), 0666, err);
}
