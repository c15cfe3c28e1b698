/* A check's report as JUnit XML, for CI systems. */
#pragma once

#include "base/json.h"

/* `report` has `image_id`, `engine` and `checks[]`, as `cudabox check --json` prints it. */
bool junit_write(const char *path, const json_t *report, struct error *err);
