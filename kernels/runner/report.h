/* The three forms of the report. Text from libraries and programs is made valid for each. */
#pragma once

#include "plan.h"

#include <stdio.h>

/* The table for people, which grows as checks finish. */
struct table {
    FILE *file;
    bool colour;
    size_t rows;
    const char *loaded; /* the file last named, which is not named again */
};

struct table table_open(FILE *file);
void table_catch_up(struct table *table, const struct plan *plan);
void table_close(const struct table *table, const struct plan *plan, double seconds);

/* `image_id` may be null. */
void report_json(FILE *file, const struct plan *plan, const char *image_id, double seconds);
void report_junit(FILE *file, const struct plan *plan, const char *image_id, double seconds);
